"""Tracker logs: tables of poses in any column names, units and axes, of which tracker CSV is one."""
