"""Tables, rows, graphs and knowledge."""
