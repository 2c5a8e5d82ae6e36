"""The tokenizer and the term matchers."""
