"""Measuring rule 1's parameters on a unit that can only be called."""
