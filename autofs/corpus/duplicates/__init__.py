"""Duplicate and near-duplicate detection.

`normalization` turns texts into comparison keys, and `minhash` turns keys into signatures. On those, `clustering`
groups the rows that a split must keep together, and `overlap` finds the rows that repeat another.
"""
