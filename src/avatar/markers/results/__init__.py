"""What is made of a fit: words, angles and files."""
