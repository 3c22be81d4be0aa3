"""Importing, checking and preparing recordings to learn from."""
