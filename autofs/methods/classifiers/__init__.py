"""Classifiers: each maps feature values to a decision score per class."""
