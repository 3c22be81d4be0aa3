"""What the three stages share: the body, markers on it, and solving for its posture and shape."""
