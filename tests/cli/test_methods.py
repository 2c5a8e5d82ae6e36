import json
from pathlib import Path

import pytest

from autofs.methods import list_methods
from autofs.methods.reference import PREPROCESSING, render_page
from autofs.records.recipe import DEFAULT_CHOICES
from autofs.search.space.loading import list_presets, load_space
from autofs.search.space.text_rules import TEXT_TABLE_KEYS as TEXT_KEYS

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
BUILT_IN_METHODS = [method for method in list_methods() if method.is_built_in]


def test_methods_json_lists_every_entry(autofs):
    entries = {(entry["kind"], entry["name"]): entry for entry in json.loads(autofs("methods", "--json").stdout)}
    options = {("preprocessing", key) for key in (*TEXT_KEYS, "min_df", "max_df", "length_features")}
    assert set(entries) == {(method.kind, method.name) for method in BUILT_IN_METHODS} | options
    assert entries["weighting", "bm25"]["settings"]["k1"][0] == 1.2
    assert entries["scorer", "chi2"]["citation"] == "Yang and Pedersen 1997"
    assert entries["classifier", "knn"]["traits"]["keeps_documents"]


def test_methods_filters_by_kind(autofs):
    assert {method.name for method in BUILT_IN_METHODS} <= set(autofs("methods").stdout.split())
    scorers = autofs("methods", "scorers").stdout
    assert "chi2" in scorers
    assert "adaboost" not in scorers


def test_methods_prints_settings_as_valid_toml(autofs, tmp_path):
    output = autofs("methods", "ga").stdout
    assert "Bidi and Elberrichi" in output
    (tmp_path / "space.toml").write_text(output[output.index("[settings.ga]") :])
    assert load_space(tmp_path / "space.toml").hyperparameters["ga.crossover"][0] == 0.9


def test_methods_suggests_similar_name(autofs):
    assert "Did you mean 'chiclust'?" in autofs("methods", "chicluster", expect=2).stderr


def test_reference_page_is_current():
    is_current = (DOCS_DIRECTORY / "methods.md").read_text(encoding="utf-8") == render_page()
    assert is_current, "Run: python -m autofs.methods.reference > docs/methods.md"


@pytest.mark.parametrize("key", PREPROCESSING)
def test_preprocessing_examples_are_valid(key, tmp_path):
    (tmp_path / "terms.txt").write_text("refund\n")
    (tmp_path / "space.toml").write_text(PREPROCESSING[key].example.replace("[text] ", "[text]\n"))
    space = load_space(tmp_path / "space.toml")
    assert key in {**space.text, **space.choices}


def test_space_keys_and_presets_are_documented():
    manual = (DOCS_DIRECTORY / "search-spaces.md").read_text(encoding="utf-8")
    assert [name for name in (*DEFAULT_CHOICES, *TEXT_KEYS, *list_presets()) if f"| `{name}` |" not in manual] == []
