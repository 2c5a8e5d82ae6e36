"""Reducers: word clusterings and projections, which map the kept terms to fewer dimensions."""
