"""Infers a table's header, columns and labels."""
