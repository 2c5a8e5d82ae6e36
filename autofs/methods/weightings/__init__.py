"""Term weightings: each maps term counts to feature values."""
