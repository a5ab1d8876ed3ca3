"""Trends, seasons and unit roots."""
