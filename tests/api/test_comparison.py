"""`compare` itself runs in its docstring example, which test_reference.py executes."""

import pytest

from autofs import InputError
from autofs.api.comparison import Setup, compare


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [0]}, "^sizes must be at least 1"),
        ({"shared": ["knn"], "spaces": ["quick"]}, "^shared .* methods"),
        ({"methods": "ig"}, "^methods must be a list"),
    ],
)
def test_setup_error_names_field(options, message):
    with pytest.raises(InputError, match=message):
        Setup(**options)


def test_compare_rejects_single_path(tickets):
    with pytest.raises(InputError, match="sources must be a list"):
        compare(tickets, Setup())
