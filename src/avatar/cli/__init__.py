"""The terminal. Each command is a module here that exports a Typer `app`."""
