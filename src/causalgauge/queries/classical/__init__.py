"""Strength by least squares, by counting and by nearest neighbours."""
