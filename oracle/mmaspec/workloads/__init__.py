"""Whole products: how accurate they are, and whether they suit a unit."""
