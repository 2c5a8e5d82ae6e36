"""Negative examples for the evidence model: the user's off-topic texts, and synthetic ones."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from autofs.runtime.text.token_stream import TokenStream
from autofs.runtime.text.tokenizer import Tokenizer

# Kana and Han characters are words of their own. The group makes `split` keep the words, at the odd indices.
_WORD = re.compile(r"([\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+)")
_MAX_TEXT_CHARACTERS = 10_000
# Word statistics come from a sample of the training texts.
_MAX_SOURCE_TEXTS = 5000
_MAX_SOURCE_CHARACTERS = 1_000_000
# Every refit counts the negatives, so these bound its extra cost.
_MAX_SYNTHETIC_TEXTS = 1200
_MAX_SYNTHETIC_CHARACTERS = 250_000
_MAX_OFF_TOPIC_TEXTS = 2000
_MAX_OFF_TOPIC_CHARACTERS = 500_000
_DEFAULT_CLASS_FRACTION = 2 / 3
_ENTROPY_EXPONENTS = (2, 3, 5)
_TRUNCATION_PROBABILITY = 0.3
# Rare words are long, so without replacements of equal length, mean word length would identify synthetic texts.
_EQUAL_LENGTH_PROBABILITY = 0.7


@dataclass(frozen=True)
class NegativeTexts:
    """Texts that belong to no class."""

    synthetic: Sequence[str] = ()
    off_topic: Sequence[str] = ()
    _streams: list[TokenStream] = field(default_factory=list, init=False, repr=False, compare=False)

    def tokenize_groups(self, tokenizer: Tokenizer) -> list[TokenStream]:
        """Return a stream for each non-empty group. They are cached, since a dataset's models share one tokenizer."""
        if not self._streams:
            groups = filter(None, (self.synthetic, self.off_topic))
            self._streams[:] = [TokenStream.from_texts(texts, tokenizer) for texts in groups]
        return self._streams


NO_NEGATIVE_TEXTS = NegativeTexts()


def build_negative_texts(
    texts: Sequence[str], targets: np.ndarray, multilabel: bool, off_topic_texts: Sequence[str], seed: int
) -> NegativeTexts:
    """Return a prefix of `off_topic_texts`, which are in random order, and synthetic negatives made from `texts`.

    `targets` is the indicator matrix of `texts`. Without `off_topic_texts`, a task with a default answer gets none.
    """
    if not off_topic_texts and (multilabel or _has_default_class(targets)):
        return NO_NEGATIVE_TEXTS
    rng = random.Random(seed)
    rows = rng.sample(range(len(texts)), min(len(texts), _MAX_SOURCE_TEXTS))
    source_texts = _limit_texts((texts[row] for row in rows), _MAX_SOURCE_TEXTS, _MAX_SOURCE_CHARACTERS)
    corruptor = _TextCorruptor(source_texts, targets[rows[: len(source_texts)]], rng)
    return NegativeTexts(
        synthetic=_limit_texts(iter(corruptor.sample_text, None), _MAX_SYNTHETIC_TEXTS, _MAX_SYNTHETIC_CHARACTERS),
        off_topic=_limit_texts(off_topic_texts, _MAX_OFF_TOPIC_TEXTS, _MAX_OFF_TOPIC_CHARACTERS),
    )


def _has_default_class(targets: np.ndarray) -> bool:
    """Return whether one class covers whatever the others do not, as ham does. Texts without evidence belong to it."""
    return targets.shape[1] <= 2 or bool(targets.mean(axis=0).max() >= _DEFAULT_CLASS_FRACTION)


def _limit_texts(texts: Iterable[str], max_count: int, max_characters: int) -> list[str]:
    """Return the first of `texts`, each truncated to _MAX_TEXT_CHARACTERS, until either limit is reached."""
    selected_texts = []
    character_count = 0
    for text in texts:
        selected_texts.append(text[:_MAX_TEXT_CHARACTERS])
        character_count += len(selected_texts[-1])
        if len(selected_texts) == max_count or character_count >= max_characters:
            break
    return selected_texts


class _TextCorruptor:
    """Samples texts with the style of `texts` and none of their topics.

    A word is kept with probability H**exponent, where H is the normalized entropy of its rates over the classes, so
    function words stay and class-specific words go. A replacement is uniform over the vocabulary, so usually rare.
    """

    def __init__(self, texts: Sequence[str], targets: np.ndarray, rng: random.Random) -> None:
        self._rng = rng
        self._split_texts = [_WORD.split(text) for text in texts]
        self._entropy_by_word = _compute_class_entropies([parts[1::2] for parts in self._split_texts], targets)
        self._words = list(self._entropy_by_word)
        self._words_by_length = defaultdict(list)
        for word in self._words:
            self._words_by_length[len(word)].append(word)

    def sample_text(self) -> str:
        rng = self._rng
        parts = list(rng.choice(self._split_texts))
        if rng.random() < _TRUNCATION_PROBABILITY:
            log_uniform_word_count = math.ceil((len(parts) // 2) ** rng.random())
            parts = parts[: 2 * log_uniform_word_count]
        exponent = rng.choice(_ENTROPY_EXPONENTS)
        keeps_lengths = rng.random() < _EQUAL_LENGTH_PROBABILITY
        for index in range(1, len(parts), 2):
            word = parts[index]
            if rng.random() >= self._entropy_by_word[word] ** exponent:
                parts[index] = rng.choice(self._words_by_length[len(word)] if keeps_lengths else self._words)
        return "".join(parts)


def _compute_class_entropies(words_by_text: Sequence[Sequence[str]], targets: np.ndarray) -> dict[str, float]:
    """Return, for each word, the entropy of its document rates over the classes, scaled to at most 1."""
    from scipy.special import entr

    column_by_word: dict[str, int] = {}
    columns = [column_by_word.setdefault(word, len(column_by_word)) for words in words_by_text for word in words]
    rows = np.arange(len(words_by_text)).repeat([len(words) for words in words_by_text])
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (len(words_by_text), len(column_by_word)))
    class_sizes = targets.sum(axis=0)
    rates = counts.sign().T.tocsr() @ sparse.csr_matrix(targets / np.maximum(class_sizes, 1))
    totals = np.asarray(rates.sum(axis=1)).ravel()
    rates.data = entr(rates.data / totals.repeat(np.diff(rates.indptr)))
    entropies = np.asarray(rates.sum(axis=1)).ravel().clip(0) / math.log(max(int(np.count_nonzero(class_sizes)), 2))
    return dict(zip(column_by_word, entropies.tolist(), strict=True))
