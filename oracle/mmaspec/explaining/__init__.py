"""One dot product, stage by stage, and where two units part on it."""
