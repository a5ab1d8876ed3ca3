"""Measures of asymmetry between two variables."""
