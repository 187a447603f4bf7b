"""Decides, from the analysis, what becomes of each chain and each of its uses."""

from .planner import Plan, PlanName, Planner
from .reasons import ADVICE, Obstacle

__all__ = ["ADVICE", "Obstacle", "Plan", "PlanName", "Planner"]
