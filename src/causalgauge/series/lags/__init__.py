"""The lagged graph."""
