"""The live browser view."""
