"""``python -m chaingraph``."""

from chaingraph.cli.app import app

app(prog_name="chaingraph")
