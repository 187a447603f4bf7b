"""Finds what each expression of a project may hold, without running any of it."""

from .facts import Facts
from .solver import analyse

__all__ = ["Facts", "analyse"]
