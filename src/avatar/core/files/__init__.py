"""Reading text, and writing output safely."""
