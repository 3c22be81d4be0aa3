"""Joint limits learnt from motion."""

from avatar.limits.limit import METHODS, Limit, learn_limit

__all__ = ["METHODS", "Limit", "learn_limit"]
