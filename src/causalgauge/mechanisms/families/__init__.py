"""Response families: the distributions that a target may have."""
