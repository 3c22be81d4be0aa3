"""What can be shown on the page, one file for each."""
