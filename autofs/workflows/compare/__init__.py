"""Benchmark methods and search spaces on the same cross-validation folds of one or more corpora.

A *contender* is one compared method or search space.
"""

from autofs.workflows.compare.config import ComparisonConfig
from autofs.workflows.compare.results import Comparison
from autofs.workflows.compare.runner import run_comparison

__all__ = ["Comparison", "ComparisonConfig", "run_comparison"]
