"""The multilayer perceptron."""

from autofs.methods.classifiers.linear import unpack_weights
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.maps import Chain, LinearMap, Rectifier, Sum


@register(
    "classifier",
    "mlp",
    "Rumelhart, Hinton and Williams 1986",
    settings={"hidden": (64, 16, 32), "penalty": (2.0, 0.7, 6.0), "rows_seen": (150_000, 500_000)},
    cost=20,
    accepts_soft=True,
    accepts_multilabel=False,
    pool=2000,
)
def fit_mlp(sample: Sample, hidden: int, penalty: float, rows_seen: int) -> Sum:
    """A multilayer perceptron with one ReLU hidden layer, a linear skip connection and a softmax output.

    It has `hidden` hidden units and is trained by Adam with the L2 `penalty`. The number of epochs, from
    2 to 60, is chosen so that it processes about `rows_seen` rows.
    """
    from autofs.methods.classifiers._mlp_training import train_mlp

    skip_weights, hidden_weights, output_weights = train_mlp(sample, hidden, penalty, rows_seen)
    hidden_layer = LinearMap(hidden_weights[1:], hidden_weights[0])
    output_layer = LinearMap(output_weights[:, : sample.n_classes].copy())
    return Sum([unpack_weights(skip_weights, sample.n_classes), Chain([hidden_layer, Rectifier(), output_layer])])
