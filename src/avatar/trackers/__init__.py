"""Bytes from devices to poses."""
