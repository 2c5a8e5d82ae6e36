"""Counts every term that a search may choose, in every text, once."""

from autofs.features.kinds import NO_KIND, TermKind, get_kind_names, parse_kinds
from autofs.features.matrix import MIN_TEXT_COUNT, TermCounts

__all__ = ["MIN_TEXT_COUNT", "NO_KIND", "TermCounts", "TermKind", "get_kind_names", "parse_kinds"]
