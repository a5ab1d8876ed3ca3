"""The arrow of time."""
