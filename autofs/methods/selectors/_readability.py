"""A prior that favours the terms that people can read."""

import numpy as np

from autofs.methods.selection import Selection
from autofs.runtime.text.terms import WORD_BOUNDARY, parse_character_ngram

_MIN_READABLE_PREFIX_LENGTH = 4


def is_fragment(term: str) -> bool:
    """Return whether `term` is a character n-gram other than a prefix of at least four characters."""
    ngram = parse_character_ngram(term)
    if ngram is None:
        return False
    return not ngram.startswith(WORD_BOUNDARY) or len(ngram.strip()) < _MIN_READABLE_PREFIX_LENGTH


def compute_term_priors(selection: Selection, fragment_prior: float) -> np.ndarray:
    """Return `fragment_prior` for each fragment in the pool, and 1 for any other term."""
    get_names = selection.sample_with_kept.names
    if get_names is None:
        return np.ones(selection.n_terms)
    return np.where(list(map(is_fragment, get_names()[selection.kept_count :])), fragment_prior, 1.0)
