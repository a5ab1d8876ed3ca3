"""Causal models: a graph with one mechanism a node."""
