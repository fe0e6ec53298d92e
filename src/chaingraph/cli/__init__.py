"""The command line: each subcommand parses, calls the library and prints.

Modules here import the library inside their functions, so that ``--help`` is quick.
"""
