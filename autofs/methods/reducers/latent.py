"""Non-linear latent representations: a topic model and an autoencoder."""

import numpy as np
from scipy import sparse

from autofs.methods.fitting import get_sklearn_seed, ignore_convergence_warnings, subsample
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.documents import compute_squared_norms
from autofs.runtime.maps import Chain, LinearMap, Rectifier, Stock, to_dense

_MAX_TOPIC_MODEL_ROWS = 2500
_MAX_AUTOENCODER_ROWS = 5000
_AUTOENCODER_UPDATE_COUNT = 400
_AUTOENCODER_BATCH_SIZE = 128


@register("reducer", "topics", "Blei, Ng and Jordan 2003", cost=280, accepts_signed=False, pool=5000)
def fit_topic_model(sample: Sample, dimensions: int) -> Chain:
    """Topic proportions from latent Dirichlet allocation, trained on at most 2,500 rows.

    The model expects counts, so values are scaled to make the mean non-zero value one.
    """
    from sklearn.decomposition import LatentDirichletAllocation

    sample = subsample(sample, _MAX_TOPIC_MODEL_ROWS)
    total = float(sample.X.sum())
    scale = (sample.X != 0).sum() / total if total else 1
    scaler = LinearMap(sparse.identity(sample.n_columns, format="csr") * scale)
    model = LatentDirichletAllocation(
        n_components=min(dimensions, sample.n_columns),
        max_iter=8,
        max_doc_update_iter=20,
        mean_change_tol=0.01,
        random_state=get_sklearn_seed(sample),
    )
    # The perplexity, which is unused, is undefined if every row is empty.
    with np.errstate(divide="ignore", invalid="ignore"):
        model.fit(sparse.diags(sample.weights) @ scaler.transform(sample.csr))
    return Chain([scaler, Stock(model)])


@register("reducer", "autoencoder", "Hinton and Salakhutdinov 2006", cost=20, pool=2000)
def fit_autoencoder(sample: Sample, dimensions: int) -> Chain:
    """The ReLU hidden layer of an autoencoder that minimizes squared reconstruction error.

    It trains on dense rows, so it uses a pool of terms and at most 5,000 rows.
    """
    from sklearn.neural_network import MLPRegressor

    sample = subsample(sample, _MAX_AUTOENCODER_ROWS)
    # The weight initialization and the learning rate assume inputs of about unit variance.
    input_scale = (sample.n_columns / (float(compute_squared_norms(sample.X).mean()) or 1)) ** 0.5
    X = to_dense(sample.csr) * np.float32(input_scale)
    batch_size = min(_AUTOENCODER_BATCH_SIZE, len(sample))
    model = MLPRegressor(
        hidden_layer_sizes=min(dimensions, sample.n_columns),
        batch_size=batch_size,
        # A high learning rate on wide input leaves only dead ReLUs.
        learning_rate_init=min(0.01, 0.04 / sample.n_columns**0.5),
        max_iter=max(1, _AUTOENCODER_UPDATE_COUNT * batch_size // len(sample)),
        random_state=get_sklearn_seed(sample),
    )
    with ignore_convergence_warnings():
        model.fit(X, X if sample.n_columns > 1 else X[:, 0], sample.weights)
    weights = model.coefs_[0]
    bias = model.intercepts_[0]
    code_norm = float(compute_squared_norms(np.maximum(X @ weights + bias, 0)).mean()) ** 0.5 or 1
    return Chain([LinearMap(weights * (input_scale / code_norm), bias / code_norm), Rectifier()])
