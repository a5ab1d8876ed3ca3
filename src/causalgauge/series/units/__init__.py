"""The units that rows belong to, whether or not a column names them."""
