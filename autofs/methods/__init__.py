"""Weightings, scorers, selectors, reducers and classifiers, behind one registry."""

from autofs.methods.registry import KINDS, Method, get_method, list_methods, register

__all__ = ["KINDS", "Method", "get_method", "list_methods", "register"]
