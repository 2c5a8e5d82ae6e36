from dataclasses import replace

import numpy as np

from autofs.corpus import from_memory
from autofs.evaluation.test_scoring import SplitProfile
from autofs.features.extra_data import ExtraTrainingData
from autofs.runtime.counter import TextRules

TRAIN = from_memory(["Please send me the invoice for March", "The application crashes at startup"], ["a", "b"])
TEST = from_memory(["My parcel has not arrived yet", "How do I reset a password"], ["a", "b"])
TEXTS = [
    "please send me the invoice for march!!",
    "MY PARCEL HAS NOT ARRIVED YET",
    "A refund would be welcome",
    "A refund would be welcome, ok",
]
WITH_TARGETS = ExtraTrainingData(
    unlabeled_texts=TEXTS, soft_targets=np.tile(np.float32([0.25, 0.75]), (4, 1)), classes=("a", "b")
)


def test_select_unlabeled_drops_duplicates_and_erases_targets_of_split_test_rows():
    selected = WITH_TARGETS.select_unlabeled(TRAIN, TEST, ["b", "a"])
    assert (selected.unlabeled_texts, selected.duplicate_count, selected.erased_target_count) == (TEXTS[1:3], 2, 1)
    np.testing.assert_array_equal(selected.soft_targets, [[np.nan, np.nan], [0.75, 0.25]])
    profile = SplitProfile.from_corpora(TRAIN, TEST, selected)
    assert (profile.is_novel.tolist(), profile.overlaps_training.tolist()) == ([False, True], [False, False])


def test_split_profile_counts_soft_target_on_separate_test_set_as_overlap():
    profile = SplitProfile.from_corpora(TRAIN, TEST, WITH_TARGETS.select_unlabeled(TRAIN, None, ["a", "b"]))
    assert profile.overlaps_training.tolist() == [True, False]


def test_select_unlabeled_applies_text_rules_and_max_count():
    extra = ExtraTrainingData(
        unlabeled_texts=[f"{TRAIN.texts[0]} --- sent from a very private device of mine", *TEXTS[2:]]
    )
    banning = replace(TRAIN, text_rules=TextRules(banned=["sent from.*"]))
    assert extra.select_unlabeled(TRAIN, None, ["a", "b"], 1).unlabeled_texts == extra.unlabeled_texts[:1]
    assert extra.select_unlabeled(banning, None, ["a", "b"]).unlabeled_texts == [TEXTS[2]]
