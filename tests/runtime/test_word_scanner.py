import random
from dataclasses import replace

import numpy as np
import pytest

from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.model import Model
from autofs.runtime.text.word_scanner import WordScanner
from autofs.runtime.weighter import Weighter

ASCII_FRAGMENTS = [
    *"card Card I www com abcdefg abcdefgh abcdefghi D 1 12 12345 555-123 a@b.co @ www. http:// . _ - ( <b>".split(),  # noqa: SIM905
    *" " * 12,
    *"\n\r\t\x00\x01\x1c\x7f",
]
OTHER_FRAGMENTS = [*"\xe9\u0301\xa3\u4e2d\u0131\u0130\ufb01\u0663\u2019\xa0\u200d\u2010\ufeff\ud800\U0001f1e9"]
RULES = [
    TextRules(),
    TextRules(case_folding="turkish"),
    TextRules(stop_words=["com"], strip=["emails", "numbers", "punctuation"]),
    TextRules(banned=["card 1"], strip=["urls"]),
    TextRules(html=["text"]),
]
TERM_FILTERS = {
    "all": bool,
    "unmasked": lambda term: "D" not in term,
    "letters": lambda term: term.isalpha() and "D" not in term,
}


def generate_texts(seed):
    rng = random.Random(seed)
    alphabets = [ASCII_FRAGMENTS, ASCII_FRAGMENTS + OTHER_FRAGMENTS]
    return ["".join(rng.choices(rng.choice(alphabets), k=rng.randrange(16))) for _ in range(400)]


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("filter_name", TERM_FILTERS)
def test_word_scanner_counts_equal_term_matcher_counts(rules, filter_name, monkeypatch):
    monkeypatch.setattr("autofs.runtime.text.word_scanner._MAX_BATCH_CHARACTERS", 500)
    texts = generate_texts(filter_name)
    matcher = TermCounter([], rules).matcher
    tokens = {token for text in texts[::2] for token in matcher.tokenize(text)} | {"12345", "555", "123"}
    terms = [token for token in sorted(tokens) if WordScanner.supports_terms(matcher.tokenizer, [token])]
    terms = list(filter(TERM_FILTERS[filter_name], terms))
    assert len(terms) > 30
    expected = TermCounter(terms, rules).count(texts)[0].toarray()
    scanner = WordScanner(matcher.tokenizer, terms)
    np.testing.assert_array_equal(scanner.count_words(texts).to_matrix().toarray(), expected)
    rows = [scanner.count_words([text]).to_matrix().toarray() for text in texts]
    np.testing.assert_array_equal(np.vstack(rows), expected)
    assert scanner.count_words([]).to_matrix().shape == (0, len(terms))


@pytest.mark.parametrize("term", ["?", "ca*", "card~", "my card", "<URL>", "<D>", "caf\xe9*", "caf\xe9~", "\xe9 a"])
def test_word_scanner_refuses_other_term_kinds(term):
    assert not WordScanner.supports_terms(TextRules().build_tokenizer(), ["card", term])


@pytest.mark.parametrize("lead", [0.0, 2.0])
@pytest.mark.parametrize(
    "weighter",
    [Weighter(norm="l2"), Weighter("bm25"), Weighter(norm="length", length_power=0.5)],
)
def test_word_model_scores_equal_those_of_its_separate_steps(weighter, lead):
    classifier = Classifier(LinearMap(np.eye(3)), list("abc"), False, np.zeros(3), 1.0, np.zeros(3))
    counter = replace(TermCounter(["card", "12", "www"], TextRules()), lead=lead)
    pipeline = Model(counter, weighter, None, classifier).pipeline()
    texts = list(filter(str.isascii, generate_texts(0)))
    expected = weighter.transform(counter.transform(texts)).toarray()
    np.testing.assert_array_equal(pipeline.decision_function(texts), expected)
