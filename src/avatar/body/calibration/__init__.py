"""A person's size, their trackers' offsets and their heading, from a minute of guided movement."""
