import doctest

import pytest

from autofs.methods import list_methods, registry, sample, selection


@pytest.mark.parametrize("module", [registry, sample, selection], ids=lambda module: module.__name__)
def test_docstring_examples_pass(module, monkeypatch):
    # The example of `register` adds a method.
    monkeypatch.setattr(registry, "_METHODS", {(method.kind, method.name): method for method in list_methods()})
    results = doctest.testmod(module)
    assert results.attempted > 0
    assert results.failed == 0
