"""A model's weights, and explanations of its predictions."""
