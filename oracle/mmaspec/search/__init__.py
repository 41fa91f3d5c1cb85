"""Sampling inputs, and finding ones that tell units apart, without a solver."""
