"""`python -m avatar` is the `avatar` command."""

from avatar.cli.main import main

main()
