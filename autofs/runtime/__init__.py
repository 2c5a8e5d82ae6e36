"""All that a saved model needs. Its state is plain data, and it imports no search library."""
