"""The 2002 system's training and testing files."""
