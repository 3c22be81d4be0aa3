"""An upper body with natural elbows, posed from head and hand trackers."""
