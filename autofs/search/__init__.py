"""Spaces, proposals, the front, the budget and workers. It yields finished work and stores nothing."""
