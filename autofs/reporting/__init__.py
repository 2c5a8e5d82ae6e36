"""Summaries, plots, tables and the HTML report."""
