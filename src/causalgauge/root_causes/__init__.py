"""From the usual data and the rows in question to their explanation."""
