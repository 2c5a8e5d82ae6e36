"""Statistics of a column's cells."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from autofs.corpus.table import Row

SAMPLE_ROW_COUNT = 2000
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_PLAIN_NUMBER_LIST = re.compile(r"(?:[-+]?+[0-9]++(?:\.[0-9]*+)?+(?:[eE][-+]?+[0-9]++)?+(?:\0|\Z))++")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|(\w{3,9},? )?(\w{3,9} \d{1,2},?|\d{1,2}[ -]\w{3,9})[ -]\d{2,4})"
    r"[\d:.,+ A-Zapm-]*"
)
_IDENTIFIER = re.compile(r"(https?://|www\.)\S+|[!-~]*[\d@_/][!-~]*")
# Chinese and Japanese have no spaces, and about two characters per word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
_MAX_MATCHED_LENGTH = 300
_MIN_TYPE_FRACTION = 0.8
_MIN_PHRASE_WORD_COUNT = 2.25  # Above the mean of personal names.
_GOLDEN_RATIO_FRACTION = 0.618034

_Item = TypeVar("_Item")
_MAX_DISCRETE_VALUE_COUNT = 20
_FREE_TEXT_MEAN_LENGTH = 40
_MIN_INDICATOR_FILLED_FRACTION = 0.9
_INDICATOR_VALUES = {"0", "1", "0.0", "1.0"}


class ColumnProfile:
    """Statistics of one column in a sample of rows."""

    def __init__(self, sample: Sequence[Row], column: int) -> None:
        cells = (row[column].strip() for row in sample if column < len(row))
        self.value_counts = Counter(filter(None, cells))
        self.filled_count = self.value_counts.total()
        self.filled_fraction = self.filled_count / max(len(sample), 1)

    def _mostly_matches(self, pattern: re.Pattern[str]) -> bool:
        match_count = sum(
            count
            for cell, count in self.value_counts.items()
            if len(cell) < _MAX_MATCHED_LENGTH and pattern.fullmatch(cell)
        )
        return match_count / max(self.filled_count, 1) >= _MIN_TYPE_FRACTION

    @cached_property
    def mean_length(self) -> float:
        """Mean characters per row, including empty cells."""
        total_length = sum(len(cell) * count for cell, count in self.value_counts.items())
        return self.filled_fraction * total_length / max(self.filled_count, 1)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether most non-empty cells hold a value that occurs more than once."""
        return sum(count for count in self.value_counts.values() if count > 1) > self.filled_count / 2

    @cached_property
    def has_only_plain_numbers(self) -> bool:
        """Whether every value is a number with a decimal point or none. One match is far faster than one for each."""
        return bool(_PLAIN_NUMBER_LIST.fullmatch("\0".join(self.value_counts)))

    @cached_property
    def is_numeric(self) -> bool:
        return self.has_only_plain_numbers or self._mostly_matches(NUMBER)

    @cached_property
    def is_date(self) -> bool:
        return not self.has_only_plain_numbers and self._mostly_matches(_DATE)

    @cached_property
    def is_continuous(self) -> bool:
        """Whether it holds real-valued quantities rather than class numbers."""
        return (
            self.is_numeric
            and len(self.value_counts) > _MAX_DISCRETE_VALUE_COUNT
            and not all(map(str.isdigit, self.value_counts))
        )

    @cached_property
    def has_words(self) -> bool:
        """Whether it holds words rather than numbers, dates, ids or URLs."""
        return bool(self.filled_count) and not (self.is_numeric or self.is_date or self._mostly_matches(_IDENTIFIER))

    @cached_property
    def is_free_text(self) -> bool:
        """Whether it holds free text rather than category names."""
        return self.has_words and (
            len(self.value_counts) > self.filled_count / 3 or self.mean_length > _FREE_TEXT_MEAN_LENGTH
        )

    @cached_property
    def has_phrases(self) -> bool:
        """Whether its values are longer than user names or personal names."""
        word_count = sum(len(_WORD.findall(cell[:_MAX_MATCHED_LENGTH])) for cell in self.value_counts)
        return word_count > _MIN_PHRASE_WORD_COUNT * len(self.value_counts)

    @cached_property
    def is_indicator(self) -> bool:
        return self.filled_fraction > _MIN_INDICATOR_FILLED_FRACTION and self.value_counts.keys() <= _INDICATOR_VALUES


def sample_evenly(rows: Sequence[_Item]) -> Sequence[_Item]:
    """Return a systematic sample with low-discrepancy jitter, since labels may be sorted or periodic."""
    if len(rows) <= SAMPLE_ROW_COUNT:
        return rows
    step = len(rows) / SAMPLE_ROW_COUNT
    return [rows[int((index + index * _GOLDEN_RATIO_FRACTION % 1) * step)] for index in range(SAMPLE_ROW_COUNT)]
