import itertools

import pytest

from autofs.errors import InputError
from autofs.workflows.compare import ComparisonConfig
from autofs.workflows.compare.config import read_datasets


def test_resolve_contenders_expands_kind():
    recipes = ComparisonConfig(["classifiers"], shared=["chi2"]).resolve_contenders()
    assert next(iter(recipes)) == "linear-svm"
    assert {(recipe["scorer"], recipe["selector"]) for recipe in recipes.values()} == {("chi2", "top-k")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["chi"]}, "Did you mean 'chi2'"),
        ({"methods": ["ig+chi2"]}, "names two scorers"),
        ({"spaces": ["filter"]}, "Did you mean 'filters'"),
        ({"spaces": ["quick"], "shared": ["knn"]}, "not a space"),
        ({"sizes": [0]}, "--k must be at least 1"),
        ({"folds": 0}, "--folds must be at least 1"),
    ],
)
def test_comparison_config_rejects_invalid_input(arguments, message):
    with pytest.raises(InputError, match=message):
        ComparisonConfig(**arguments).resolve_contenders()


def test_read_datasets_uses_macro_f1_for_imbalanced_classes(tmp_path):
    path = tmp_path / "skewed.csv"
    words = ["".join(letters) for letters in itertools.permutations("abcdef")][:400]
    rows = [f"{word} {word[::-1]},{'rare' if index < 8 else 'usual'}" for index, word in enumerate(words)]
    path.write_text("\n".join(["text,label", *rows]))
    assert read_datasets([path], ComparisonConfig())[0].metric.name == "macro-f1"
    assert read_datasets([path], ComparisonConfig(metric="accuracy"))[0].metric.name == "accuracy"
