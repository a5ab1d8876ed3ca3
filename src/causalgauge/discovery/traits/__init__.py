"""Columns that are readings of one hidden quantity, and the node that stands for them."""
