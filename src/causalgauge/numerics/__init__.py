"""Numerical pieces that know nothing of causes."""
