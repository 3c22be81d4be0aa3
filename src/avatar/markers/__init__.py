"""Marker motion capture to joint angles."""
