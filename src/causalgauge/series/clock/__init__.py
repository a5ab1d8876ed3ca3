"""The order of rows in time."""
