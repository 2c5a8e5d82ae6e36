from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, FirstFoldResult, Trial
from autofs.reporting.whole_words import compare_whole_words

WHOLE_WORDS = {"terms": "words+pairs", "selector": "stepwise", "classifier": "logistic"}


def build_trial(score_by_size, is_pruned=False, **choices):
    """First-fold scores are 0.25 below the validation scores."""
    return Trial(
        number=0,
        recipe=Recipe.from_choices(**(WHOLE_WORDS | choices)),
        state="pruned" if is_pruned else "complete",
        candidates=[] if is_pruned else [Candidate(0, k, k, k, score, [score]) for k, score in score_by_size.items()],
        first_fold=[FirstFoldResult(k, k, score - 0.25) for k, score in score_by_size.items()],
    )


FRAGMENTS = build_trial({10: 0.75, 50: 0.875, 1000: 1.0}, terms="words+characters")


def test_compare_whole_words_uses_largest_common_size():
    trials = [FRAGMENTS, build_trial({10: 0.5, 50: 0.625})]
    assert compare_whole_words(trials, "terms", 1000) == (50, 0.875, 0.625, False)
    assert compare_whole_words(trials, "terms", 20) == (10, 0.75, 0.5, False)


def test_compare_whole_words_uses_first_fold_on_both_sides_after_pruning():
    trials = [FRAGMENTS, build_trial({50: 0.625}, is_pruned=True)]
    assert compare_whole_words(trials, "terms", 50) == (50, 0.625, 0.375, True)


def test_compare_whole_words_ignores_recipes_outside_the_words_space():
    choices = [{"lead": 3}, {"length_features": True}, {"classifier": "mlp"}, {"terms": "stems"}, {"selector": "top-k"}]
    assert compare_whole_words([build_trial({50: 0.5}, **choice) for choice in choices], "terms", 50) is None
