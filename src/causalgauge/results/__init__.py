"""What the public calls return, and its wording."""
