"""Decides which trial or refit runs next, and for how long."""
