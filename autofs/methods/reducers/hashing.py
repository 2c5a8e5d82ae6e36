"""Feature hashing."""

import numpy as np

from autofs.methods.reducers._clusters import build_indicator
from autofs.methods.registry import get_method, register
from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap


@register("reducer", "hashing", "Weinberger et al. 2009", settings={"bits": (0, 10, 14)})
def fit_feature_hashing(sample: Sample, dimensions: int, bits: int) -> LinearMap:
    """Feature hashing (the hashing trick), which sums the selected terms in buckets by unsigned MurmurHash3.

    Unselected terms are ignored. With `bits` 0 there are as many buckets as dimensions. Otherwise there are
    2 to the power `bits`, and those with the highest Pearson correlation with any class become the
    dimensions. Empty buckets are dropped.
    """
    from sklearn.utils import murmurhash3_32

    names = sample.names() if sample.names else []
    names = [*names, *map(str, range(len(names), sample.n_columns))]
    hashes = np.array([murmurhash3_32(name.encode(errors="surrogatepass"), positive=True) for name in names])
    bucket_count = 2**bits if bits else dimensions
    _, assignments = np.unique(hashes % bucket_count, return_inverse=True)
    buckets = build_indicator(assignments)
    if buckets.shape[1] > dimensions:
        scores = get_method("scorer", "pearson")(sample.with_values(sample.csr @ buckets))
        ranking = np.argsort(-scores.max(axis=1), kind="stable")
        buckets = buckets[:, np.sort(ranking[:dimensions])]
    return LinearMap(buckets)
