"""Motion that needs no device: generated, or posed by hand."""
