"""The first stage: which points are the person's markers, and where each is on the body."""
