"""The second stage: the person's lengths, and each marker's place on its segment."""
