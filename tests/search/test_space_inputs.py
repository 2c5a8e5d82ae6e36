import pytest

from autofs import InputError
from autofs.search.space.inputs import adapt_space
from autofs.search.space.loading import load_space


def test_text_space_is_unchanged():
    assert adapt_space(load_space("default"), "text") == load_space("default")


@pytest.mark.parametrize("input_kind", ["counts", "table", "mixed"])
def test_default_space_keeps_no_training_rows(input_kind):
    space = adapt_space(load_space("default"), input_kind)
    assert not any(
        space.find_nearest_recipe({"classifier": name}).keeps_documents for name in space.choices["classifier"]
    )


def test_table_space_has_nonlinear_starts():
    recipes = adapt_space(load_space("default"), "table").get_starting_recipes("terms")
    assert {("relieff", "knn-nsga2"), ("relieff", "tree-rfe")} <= {
        (item["scorer"], item["selector"]) for item in recipes
    }


def test_mixed_space_drops_count_methods():
    choices = adapt_space(load_space("default"), "mixed").choices
    assert "logistic" in choices["classifier"]
    assert not {"multinomial-nb", "df", "divisive"} & {*choices["classifier"], *choices["scorer"], *choices["reducer"]}


def test_user_choices_and_starts_are_retained(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text('classifier = ["ridge"]\n[add]\nselector = ["cfs"]\n[[start]]\nselector = "cfs"\n')
    space = adapt_space(load_space(path), "table")
    assert space.choices["classifier"] == ["ridge"]
    assert {"cfs", "tree-rfe"} <= set(space.choices["selector"])
    assert space.get_starting_recipes("terms")[0]["selector"] == "cfs"


def test_space_without_suitable_method_is_refused():
    with pytest.raises(InputError, match=r"No classifier .* numeric or categorical columns"):
        adapt_space(load_space("default").with_choices(classifier=["multinomial-nb"]), "table")
