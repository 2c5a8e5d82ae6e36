"""Typed records of recipes, trials, points and runs, and the Pareto front."""
