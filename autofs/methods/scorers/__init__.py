"""Scorers: the relevance of each term to the classes, by which terms are ranked."""
