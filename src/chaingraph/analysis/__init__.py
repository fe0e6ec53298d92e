"""What uses both engines: stability by resampling, and orienting a module."""
