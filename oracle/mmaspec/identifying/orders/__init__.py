"""Which order along K gave these bits."""
