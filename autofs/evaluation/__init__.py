"""Cross-validates recipes, and refits the selected candidates."""
