import pytest

from autofs.inspection.top_terms import group_near_copies


def test_group_near_copies_puts_whole_word_first_and_ranks_by_total_weight():
    weights = {"*ld": 0.9, "*ould*": 0.5, "would*": 0.4, "would": 0.3, "*ould": 0.2, "add": 1.5, "child": 0.1}
    groups = group_near_copies(weights, {})
    assert [group[0] for group in groups] == ["would", "add", "child"]
    assert set(groups[0]) == {"would", "would*", "*ould", "*ould*", "*ld"}


def test_group_near_copies_keeps_columns_apart():
    weights = {"age": 3.0, "age group": 2.0, "*age": 1.0}
    assert group_near_copies(weights, {}, {"age", "age group"}) == [["age"], ["age group"], ["*age"]]


@pytest.mark.parametrize(
    ("terms", "group_count"),
    [
        (["card", "credit card"], 1),
        (["refund", "refund~"], 1),
        (["how", "<START> how"], 1),
        (["pass*", "*sword"], 1),
        (["car", "card"], 2),
        (["card", "*car"], 2),
        (["gene1", "gene12"], 2),
        (["*", "card"], 2),
    ],
)
def test_group_near_copies_respects_word_boundaries_and_example_words(terms, group_count):
    example_words = {"pass*": ["password", "passed"], "*sword": ["password"]}
    assert len(group_near_copies(dict.fromkeys(terms, 1.0), example_words)) == group_count
