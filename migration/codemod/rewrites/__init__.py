"""Turns planned edits into code. Each rule is a module, named for its edit."""

from .rewriter import rewrite
from .writer import NotRewritable

__all__ = ["NotRewritable", "rewrite"]
