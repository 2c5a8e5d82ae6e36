"""A fast solver for the penalized log loss on sparse features, shared by selectors and classifiers."""
