"""Models that the user writes or loads."""
