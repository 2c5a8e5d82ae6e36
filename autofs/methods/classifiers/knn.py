"""The k-nearest-neighbours classifier."""

import numpy as np

from autofs.methods.fitting import subsample, to_row_major
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.documents import Neighbours

_MAX_ROWS = 20_000


@register(
    "classifier",
    "knn",
    "Yang and Liu 1999",
    settings={"neighbours": (15, 1, 5, 45)},
    cost=15,
    keeps_documents=True,
    pool=5000,
)
def fit_knn(sample: Sample, neighbours: int) -> Neighbours:
    """k-nearest neighbours, with votes weighted by cosine similarity.

    A text that is similar to no training document gets the majority class. Prediction has quadratic cost,
    so it uses a pool of terms and stores at most 20,000 rows.
    """
    from sklearn.preprocessing import normalize

    sample = subsample(sample, _MAX_ROWS)
    targets = 2 * sample.targets - 1 if sample.multilabel else sample.targets
    votes = (targets * sample.weights[:, None] / sample.weights.mean()).astype(np.float32)
    return Neighbours(normalize(to_row_major(sample)), votes, votes.mean(axis=0), neighbours)
