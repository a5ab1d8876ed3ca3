"""The search over orders, and the orientation of its edges."""
