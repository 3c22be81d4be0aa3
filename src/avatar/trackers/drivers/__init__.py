"""One driver for each kind of device."""
