"""Which way each link points, and how probably."""
