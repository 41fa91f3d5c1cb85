"""Instructions: the catalogue of built-in ones, their names and defaults, and custom units."""
