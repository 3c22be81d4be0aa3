"""The whole step, from raw trackers to joints."""
