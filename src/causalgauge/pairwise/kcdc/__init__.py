"""Kernel conditional deviance (Mitrovic, Sejdinovic and Teh 2018)."""
