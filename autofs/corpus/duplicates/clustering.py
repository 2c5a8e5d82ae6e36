"""Cluster the rows of a corpus into groups of duplicates and near-duplicates.

Texts that tokenize alike are always in one group. Near-duplicates are joined by single linkage, which on its
own would merge all rows of a template, or a chain of similar texts. A cluster too large for a stratified split
is therefore clustered again, more strictly.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from autofs.corpus.corpus import Corpus
from autofs.corpus.duplicates.minhash import compute_band_keys, compute_signatures, estimate_similarity, hash_shingles
from autofs.corpus.duplicates.normalization import compute_text_keys, mask_numbers
from autofs.corpus.duplicates.overlap import MIN_SIMILARITY, NEIGHBOR_COUNT
from autofs.corpus.duplicates.word_overlap import find_word_overlap_pairs
from autofs.runtime.counter import TextRules

# The minimum similarity in each pass over the oversized clusters. These passes ignore boilerplate.
_RECLUSTERING_SIMILARITIES = (MIN_SIMILARITY, 0.8)
_BOILERPLATE_SAMPLE_SIZE = 400
_PAIR_BATCH_SIZE = 4096

# A cluster of up to this many distinct texts is too small to be a template.
_SMALL_CLUSTER_SIZE = 5
# Fewer clusters than this, in a class or in the corpus, cannot fill a test set and five folds.
_MIN_CLUSTER_COUNT = 10
_MAX_CORPUS_FRACTION = 0.1
_MAX_CLASS_FRACTION = 0.5
_MAX_SIZE_OVER_SQRT_TEXT_COUNT = 3
# Texts that differ only in their numbers stay together up to these higher limits.
_MAX_NUMBERED_CORPUS_FRACTION = 0.25
_MAX_NUMBERED_CLASS_FRACTION = 0.8


def find_duplicate_ids(corpus: Corpus, rules: TextRules | None = None) -> np.ndarray:
    """Return a group id for each row, numbered from 0 in order of appearance. `rules` define the tokenization."""
    if not len(corpus):
        return np.zeros(0, np.intp)
    text_of_row, keys = _factorize_keys(compute_text_keys(corpus.texts, rules))
    document_of_text, documents = _factorize_keys(list(map(mask_numbers, keys)))
    limits = _SizeLimits(corpus, text_of_row)

    cluster_ids = _cluster_signatures(
        compute_signatures(documents), np.zeros(len(documents), np.uint64), MIN_SIMILARITY
    )
    for min_similarity in (*_RECLUSTERING_SIMILARITIES, None):
        is_oversized = limits.find_oversized(cluster_ids[document_of_text])
        indices = np.flatnonzero(is_oversized[cluster_ids])
        if not len(indices):
            break
        if min_similarity is None:
            subcluster_ids = np.arange(len(indices))
        else:
            members = [documents[index] for index in indices.tolist()]
            subcluster_ids = _recluster_documents(members, cluster_ids[indices], min_similarity)
        cluster_ids[indices] = cluster_ids.max() + 1 + subcluster_ids

    cluster_of_text = cluster_ids[document_of_text]
    is_numbered = limits.find_oversized_numbered(cluster_of_text)[cluster_of_text]
    cluster_of_text[is_numbered] = cluster_ids.max() + 1 + np.flatnonzero(is_numbered)
    cluster_of_text = _merge_clusters(cluster_of_text, find_word_overlap_pairs(keys), limits)
    return pd.factorize(cluster_of_text[text_of_row])[0]


def _factorize_keys(keys: list[bytes]) -> tuple[np.ndarray, list[bytes]]:
    codes, distinct_keys = pd.factorize(np.array(keys, dtype=object))
    return codes, distinct_keys.tolist()


class _SizeLimits:
    """Finds the clusters that would prevent a stratified split. Sizes count distinct texts, not rows."""

    def __init__(self, corpus: Corpus, text_of_row: np.ndarray) -> None:
        rows, classes = np.nonzero(corpus.encode_targets())
        self._text_count = int(text_of_row.max()) + 1
        shape = self._text_count, len(corpus.classes)
        self._labels = sparse.csr_array((np.ones(len(rows), bool), (text_of_row[rows], classes)), shape).tocoo()
        self._class_sizes = np.bincount(self._labels.col, minlength=shape[1])

    def find_oversized(self, cluster_of_text: np.ndarray) -> np.ndarray:
        """Return a mask over cluster ids."""
        sizes = np.bincount(cluster_of_text)
        if np.count_nonzero(sizes) < _MIN_CLUSTER_COUNT:
            return sizes > 1
        max_size = min(_MAX_CORPUS_FRACTION * self._text_count, _MAX_SIZE_OVER_SQRT_TEXT_COUNT * self._text_count**0.5)
        is_oversized = sizes > max(max_size, _SMALL_CLUSTER_SIZE)
        return is_oversized | self._find_dominant(cluster_of_text, _MAX_CLASS_FRACTION, _MIN_CLUSTER_COUNT)

    def find_oversized_numbered(self, cluster_of_text: np.ndarray) -> np.ndarray:
        """Return a mask over cluster ids, under the limits for texts that differ only in their numbers."""
        sizes = np.bincount(cluster_of_text)
        has_many_clusters = np.count_nonzero(sizes) >= _MIN_CLUSTER_COUNT
        small_size = _SMALL_CLUSTER_SIZE if has_many_clusters else min(2, self._text_count - 1)
        is_oversized = sizes > max(_MAX_NUMBERED_CORPUS_FRACTION * self._text_count, small_size)
        return is_oversized | self._find_dominant(cluster_of_text, _MAX_NUMBERED_CLASS_FRACTION, 0)

    def _find_dominant(self, cluster_of_text: np.ndarray, max_fraction: float, min_cluster_count: int) -> np.ndarray:
        """Mask the clusters with over `max_fraction` of a class, or in a class of under `min_cluster_count`."""
        coordinates = cluster_of_text[self._labels.row], self._labels.col
        shape = cluster_of_text.max() + 1, len(self._class_sizes)
        cells = sparse.csr_array((np.ones(self._labels.nnz, np.int64), coordinates), shape).tocoo()
        has_few_clusters = np.bincount(cells.col, minlength=shape[1]) < min_cluster_count
        is_dominant = (cells.data > max_fraction * self._class_sizes[cells.col]) | has_few_clusters[cells.col]
        return np.bincount(cells.row[is_dominant & (cells.data > _SMALL_CLUSTER_SIZE)], minlength=shape[0]) > 0


def _merge_clusters(cluster_of_text: np.ndarray, text_pairs: np.ndarray, limits: _SizeLimits) -> np.ndarray:
    """Return cluster ids that join each of `text_pairs`, except where the joined cluster would be oversized."""
    if not text_pairs.size:
        return cluster_of_text
    cluster_count = cluster_of_text.max() + 1
    merged_ids = _find_components(cluster_of_text[text_pairs], cluster_count)[cluster_of_text]
    is_oversized = limits.find_oversized(merged_ids)[merged_ids]
    return np.where(is_oversized, cluster_count + cluster_of_text, merged_ids)


def _find_components(edges: np.ndarray, node_count: int) -> np.ndarray:
    """Return the connected component of each node. `edges` is a 2-by-n array of nodes."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(edges.shape[1], bool), edges), (node_count, node_count))
    return connected_components(graph, directed=False)[1]


def _recluster_documents(documents: Sequence[bytes], parent_ids: np.ndarray, min_similarity: float) -> np.ndarray:
    """Return cluster ids within each parent cluster, ignoring the shingles that are frequent in that parent."""
    salts = pd.util.hash_array(parent_ids)
    signatures = compute_signatures(documents, salts, _find_boilerplate(documents, salts))
    return _cluster_signatures(signatures, salts, min_similarity)


def _find_boilerplate(documents: Sequence[bytes], salts: np.ndarray) -> pd.Index:
    """Return the salted hashes of shingles that occur over sqrt(n) times in n sampled documents of one salt."""
    order = np.lexsort((np.random.default_rng(0).random(len(salts)), salts))
    boundaries = [0, *(np.flatnonzero(np.diff(salts[order])) + 1).tolist(), len(order)]
    frequent_hashes = []
    for start, stop in pairwise(boundaries):
        sample = [documents[index] for index in order[start:stop][:_BOILERPLATE_SAMPLE_SIZE].tolist()]
        hashes, counts = np.unique(np.concatenate([batch[2] for batch in hash_shingles(sample)]), return_counts=True)
        frequent_hashes.append(hashes[counts > max(_SMALL_CLUSTER_SIZE, len(sample) ** 0.5)] ^ salts[order[start]])
    return pd.Index(np.unique(np.concatenate(frequent_hashes)))


def _cluster_signatures(signatures: np.ndarray, salts: np.ndarray, min_similarity: float) -> np.ndarray:
    """Return the connected components of the pairs with equal `salts` and at least `min_similarity`."""
    cluster_ids = np.arange(len(signatures))
    for keys in compute_band_keys(signatures):
        buckets = pd.factorize(keys ^ salts)[0]
        colliding = np.flatnonzero(np.bincount(buckets)[buckets] > 1)
        order = colliding[np.argsort(buckets[colliding] * len(buckets) + colliding)]
        for distance in range(1, NEIGHBOR_COUNT + 1):
            first = order[:-distance]
            second = order[distance:]
            is_candidate = (buckets[first] == buckets[second]) & (cluster_ids[first] != cluster_ids[second])
            pairs = _filter_similar(signatures, np.array([first[is_candidate], second[is_candidate]]), min_similarity)
            if pairs.size:
                cluster_ids = _find_components(cluster_ids[pairs], len(signatures))[cluster_ids]
    return cluster_ids.astype(np.intp)


def _filter_similar(signatures: np.ndarray, pairs: np.ndarray, min_similarity: float) -> np.ndarray:
    """Return the columns of `pairs`, a 2-by-n array of signature indices, with at least `min_similarity`."""
    is_similar = np.empty(pairs.shape[1], bool)
    for start in range(0, pairs.shape[1], _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        is_similar[batch] = estimate_similarity(*signatures.take(pairs[:, batch], axis=0)) >= min_similarity
    return pairs[:, is_similar]
