"""Other kinds of integer on which the oracle's own source runs, and the printers of its graph."""
