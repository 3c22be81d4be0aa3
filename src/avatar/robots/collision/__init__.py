"""What a robot may not touch."""
