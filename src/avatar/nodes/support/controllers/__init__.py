"""Finding what controls a robot, and speaking to each kind of controller as it needs."""
