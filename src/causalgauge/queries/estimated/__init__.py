"""Strength under fitted mechanisms."""
