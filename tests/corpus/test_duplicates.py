import random
import string
from dataclasses import replace

import numpy as np
import pytest

from autofs.corpus import Corpus, compute_group_ids, make_folds, split_train_test
from autofs.corpus.duplicates.clustering import find_duplicate_ids
from autofs.corpus.duplicates.word_overlap import find_word_overlap_pairs
from autofs.runtime.counter import TextRules

FOOTER = "This message was sent through the customer portal and may be recorded for training purposes. " * 2


def generate_sentences(count, word_count=12, seed=0):
    rng = random.Random(seed)
    return [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(word_count)) for _ in range(count)
    ]


def build_corpus(texts, labels=None):
    labels = labels or random.Random(0).choices("ab", k=len(texts))
    return Corpus(texts, [(label,) for label in labels])


def assert_same_partition(actual, expected):
    assert len(set(actual)) == len(set(expected)) == len(set(zip(actual, expected, strict=True)))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ref 330849", "ref 1234567"),
        ("mail ann@example.org", "mail bartholomew.smith@elsewhere.example"),
        ("ok, thanks!", "OK thanks..."),
        ("好的，谢谢。", "好的谢谢"),
        ("soft\u00ad hyphen", "soft hyphen"),
    ],
)
def test_group_ids_join_texts_that_tokenize_alike(first, second):
    assert compute_group_ids(build_corpus([first, second, ":-)", ":-("])).tolist() == [0, 0, 1, 2]


def test_find_duplicate_ids_applies_banned_patterns():
    texts = [f"{word} [{sentence}]" for word, sentence in zip(["yes", "no"] * 2, generate_sentences(4), strict=True)]
    corpus = build_corpus(texts)
    assert find_duplicate_ids(corpus).tolist() == [0, 1, 2, 3]
    assert find_duplicate_ids(corpus, TextRules(banned=[r"\[.*\]"])).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("footer", ["", FOOTER], ids=["plain", "templated"])
def test_splits_keep_near_duplicates_together(footer):
    sentences = generate_sentences(150, 20)
    texts = [f"{sentence} {suffix} {footer}" for suffix in ("", "thanks", "ref 12") for sentence in sentences]
    corpus = build_corpus(texts)
    source_ids = np.tile(np.arange(150), 3)
    assert_same_partition(compute_group_ids(corpus), source_ids)
    for train_indices, test_indices in [split_train_test(corpus, 0.2, 0), *make_folds(corpus, 5, 0)]:
        assert not set(source_ids[train_indices]) & set(source_ids[test_indices])
        assert len(test_indices) == pytest.approx(90, abs=6)


@pytest.mark.parametrize(("class_count", "templates_per_class"), [(2, 1), (30, 1), (10, 3)])
def test_train_test_split_stratifies_templated_classes(class_count, templates_per_class):
    templates = generate_sentences(class_count * templates_per_class)
    slots = generate_sentences(20 * len(templates), 1, seed=1)
    texts = [f"{templates[index % len(templates)]} {slot}" for index, slot in enumerate(slots)]
    corpus = build_corpus(texts, [str(index % class_count) for index in range(len(texts))])
    assert set(corpus.take(split_train_test(corpus, 0.2, 0)[1]).class_counts.values()) == {4 * templates_per_class}


def test_group_ids_break_chain_of_similar_texts():
    words = generate_sentences(1010, 1)
    corpus = build_corpus([" ".join(words[start : start + 10]) for start in range(1000)])
    assert np.bincount(compute_group_ids(corpus)).max() <= 100


def test_group_ids_separate_numbered_texts():
    assert len(set(compute_group_ids(build_corpus([f"text {number}" for number in range(1200)])))) == 1200


def test_group_ids_join_many_variants_of_one_text():
    repeated, *others = generate_sentences(400)
    variants = [f"{repeated} {word}" for word in generate_sentences(30, 1, seed=1)]
    assert_same_partition(compute_group_ids(build_corpus(variants + others)), [0] * 30 + list(range(1, 400)))


@pytest.mark.parametrize("prefix", ["", "w"])
def test_group_ids_separate_texts_of_token_ids(prefix):
    rng = random.Random(0)
    texts = [", ".join(f"{prefix}{rng.randrange(99)}" for _ in range(9 + row % 20)) for row in range(300)]
    assert len(set(compute_group_ids(build_corpus(texts)))) == 300


def test_group_ids_keep_groups_apart_when_near_duplicates_link_them_all():
    sentences = generate_sentences(201, 20)
    texts = [f"{sentence} {suffix}" for sentence in sentences for suffix in ("please", "thanks")]
    groups = [str((row + 1) // 2 % 10) for row in range(400)] + ["", ""]
    assert_same_partition(compute_group_ids(replace(build_corpus(texts), groups=groups)), groups)


def test_group_ids_merge_groups_that_share_near_duplicates():
    texts = generate_sentences(100, 20)
    texts[-1] = f"{texts[0]} thanks"
    groups = [str(row // 5) for row in range(100)]
    assert_same_partition(compute_group_ids(replace(build_corpus(texts), groups=groups)), groups[:95] + ["0"] * 5)


def delete_word(words, rng):
    return [words[index] for index in sorted(rng.sample(range(len(words)), len(words) - 1))]


def shuffle_words(words, rng):
    return rng.sample(words, len(words))


def add_identifiers(words, rng):
    return [f"@{rng.getrandbits(48):x}z", *words, f"https://t.example/{rng.getrandbits(96):x}z"]


@pytest.mark.parametrize("perturb", [delete_word, shuffle_words, add_identifiers])
def test_group_ids_join_short_texts_with_nearly_the_same_words(perturb):
    rng = random.Random(0)
    vocabulary = generate_sentences(1000, 1)
    sources = [rng.sample(vocabulary, 9) for _ in range(100)]
    texts = [" ".join(perturb(words, rng)) for words in sources for _ in range(4)]
    assert_same_partition(compute_group_ids(build_corpus(texts)), np.repeat(np.arange(100), 4))


def test_group_ids_separate_texts_that_share_only_frequent_words():
    texts = [f"what is a {word}" for word in generate_sentences(30, 1, seed=1)] + generate_sentences(400)
    assert not find_word_overlap_pairs([text.encode() for text in texts]).size
