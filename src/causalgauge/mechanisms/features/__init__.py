"""Features of columns, and the terms made of them."""
