"""Features, inference, filtering and the shipped weights."""
