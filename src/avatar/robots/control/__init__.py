"""How a robot moves."""
