"""The Virtual Motion Capture protocol."""
