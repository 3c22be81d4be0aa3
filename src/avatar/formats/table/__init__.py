"""Tables with a header row, such as tracker CSV."""
