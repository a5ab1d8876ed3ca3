"""The PC algorithm."""
