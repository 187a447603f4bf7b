"""What a router's reply says."""

from typing import Any, Optional

from pydantic import BaseModel, Field


class RouteDecision(BaseModel):
    """A route, with what the model said about it."""

    destination: Optional[str] = None
    """The name as the parser's `destinations` spell it, or None for the default."""

    reason: Optional[str] = None

    confidence: Optional[float] = Field(default=None, ge=0, le=1)

    next_inputs: Any = None
    """Exactly as the model gave it, or None if it is missing, cut off or has two readings."""
