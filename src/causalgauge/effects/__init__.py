"""Answers in the columns' own units: the public calls, and what they make of their options."""
