"""Questions asked of a causal model."""
