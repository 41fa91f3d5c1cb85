"""Simulating any unit on the GPU that is present, with its integer instructions."""
