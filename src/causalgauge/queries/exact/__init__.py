"""Strength in models that are known exactly."""
