"""Find the texts that have a duplicate or near-duplicate.

Two texts are near-duplicates when their six-byte shingles have a Jaccard similarity of at least 0.6, ignoring
case, white space, punctuation, e-mail addresses and the values of numbers.
"""

from collections.abc import Sequence

import numpy as np

from autofs.corpus.duplicates.minhash import compute_band_keys, compute_signatures, estimate_similarity

MIN_SIMILARITY = 0.6
# A text is compared with this many others in each LSH bucket, which keeps the work linear.
NEIGHBOR_COUNT = 3


def find_novel_rows(train_texts: Sequence[str], test_texts: Sequence[str]) -> np.ndarray:
    """Return True for each test text that has no duplicate or near-duplicate in `train_texts`."""
    is_novel = np.ones(len(test_texts), dtype=bool)
    if not len(train_texts) or not len(test_texts):
        return is_novel
    train = _compute_text_signatures(train_texts)
    test = _compute_text_signatures(test_texts)
    for train_keys, test_keys in zip(compute_band_keys(train), compute_band_keys(test), strict=True):
        order = np.argsort(train_keys, kind="stable")
        train_keys = train_keys[order]
        rows = np.flatnonzero(is_novel)
        starts = np.searchsorted(train_keys, test_keys[rows])
        for offset in range(NEIGHBOR_COUNT):
            indices = np.minimum(starts + offset, len(order) - 1)
            is_match = train_keys[indices] == test_keys[rows]
            rows = rows[is_match]
            starts = starts[is_match]
            similarities = estimate_similarity(test[rows], train[order[indices[is_match]]])
            is_novel[rows[similarities >= MIN_SIMILARITY]] = False
    return is_novel


def find_repeated_rows(texts: Sequence[str]) -> np.ndarray:
    """Return True for each text that has an earlier duplicate or near-duplicate."""
    is_repeated = np.zeros(len(texts), dtype=bool)
    signatures = _compute_text_signatures(texts)
    for keys in compute_band_keys(signatures):
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        for distance in range(1, NEIGHBOR_COUNT + 1):
            is_candidate = (keys[distance:] == keys[:-distance]) & ~is_repeated[order[distance:]]
            earlier = order[:-distance][is_candidate]
            later = order[distance:][is_candidate]
            similarities = estimate_similarity(signatures[earlier], signatures[later])
            is_repeated[later[similarities >= MIN_SIMILARITY]] = True
    return is_repeated


def _compute_text_signatures(texts: Sequence[str]) -> np.ndarray:
    # Deferred, because it imports SciPy.
    from autofs.corpus.duplicates.normalization import compute_text_keys, mask_numbers

    return compute_signatures(list(map(mask_numbers, compute_text_keys(texts))))
