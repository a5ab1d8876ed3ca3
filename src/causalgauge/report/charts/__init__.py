"""The charts of results: graphs, estimates with intervals, and data with their fits."""
