"""The quick solver: scores from Gram matrices."""
