"""Root causes: how much of an outcome starts in the own noise of each of its causes."""
