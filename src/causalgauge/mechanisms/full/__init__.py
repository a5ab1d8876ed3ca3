"""The full solver: stepwise selection and Newton's method."""
