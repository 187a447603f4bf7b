from .factories import describer

__all__ = ["describer"]
