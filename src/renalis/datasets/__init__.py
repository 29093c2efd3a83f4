"""A bundled real cohort, and a simulator with planted signal."""

from renalis.datasets._kipan import kipan
from renalis.datasets._simulate import simulate

__all__ = ["kipan", "simulate"]
