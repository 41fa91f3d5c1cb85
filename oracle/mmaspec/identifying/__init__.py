"""Which unit gave these bits."""
