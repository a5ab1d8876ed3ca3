"""Effects in series: of a switch, of a fixed cycle, and of a change that is held."""
