import pytest

from autofs import InputError
from autofs.api.scoring import score_terms
from autofs.corpus import from_memory


@pytest.fixture
def corpus():
    return from_memory(["red apple", "red pear", "red fig", "blue fig"], ["x", "x", "y", "y"])


def test_score_terms_ranks_by_document_frequency(corpus):
    scores = score_terms(corpus, ["df"], min_df=2)
    assert list(scores.ranked("df")) == ["red", "fig"]
    assert scores.to_json() == {"df": scores.ranked("df")}


def test_score_terms_error_names_keyword(corpus):
    with pytest.raises(InputError, match=r" min_df\b"):
        score_terms(corpus, min_df=9)


def test_score_terms_rejects_invalid_argument_types(corpus):
    with pytest.raises(InputError, match="scorers must be a list"):
        score_terms(corpus, "chi2")
    with pytest.raises(InputError, match="corpus must be a Corpus"):
        score_terms(["red apple"])
