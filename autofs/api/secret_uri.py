"""A tracking URI whose credentials stay out of reprs and pickles."""

from typing import Any, Self, SupportsIndex

from joblib.externals.loky.backend import reduction

from autofs.tracking.config import remove_credentials


class SecretURI(str):
    """Equal to the full URI, but displayed and pickled without its credentials.

    The value does the redaction, as a Pipeline or GridSearchCV prints a nested estimator from `get_params`.
    """

    def __repr__(self) -> str:
        return repr(remove_credentials(str(self)))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return str, (remove_credentials(str(self)),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def protect_uri(uri: str) -> str:
    """Return `uri` as a SecretURI if it has credentials. It is idempotent, as scikit-learn's `clone` requires."""
    return uri if isinstance(uri, SecretURI) or remove_credentials(uri) == uri else SecretURI(uri)


# With `n_jobs`, scikit-learn pickles each clone into a pipe to a local worker, which needs the credentials to log.
reduction.register(SecretURI, lambda uri: (SecretURI, (str(uri),)))
