"""Numba set-up, formatting, atomic writes and the clock."""
