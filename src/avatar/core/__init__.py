"""The words that everything shares: roles, a recording, a user, settings, errors and compiling."""
