"""The kinds of formula by which one column may have been computed from others."""
