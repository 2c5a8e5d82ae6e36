"""Converts a column of dates or numbers to ranks in time."""

import re
import warnings
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from autofs.corpus.messages import format_option, quote_value
from autofs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d{1,3})?")
_DAY_AND_MONTH = re.compile(r"(?P<first>\d{1,2})(?P<separator>[-/.])(?P<second>\d{1,2})[-/.](?P<year>\d{2,4})\b")
_MAX_MONTH = 12
# Time zone abbreviations are ambiguous, so they are removed from values that are long enough to have one.
_ZONE_NAME = re.compile(r" \(?(?:[A-Z]{1,3}[SD]T|[A-Z]{2}T)\b\)?(?!,)")
_MAX_LENGTH_WITHOUT_ZONE = 20
_MAX_GUESSED_LENGTH = 100
# Applied in order, these substitutions turn a time of day into its `strptime` format.
_TIME_CODES = (
    (r"\d+:\d\d(?=.*[AP]M)", "%I:%M"),
    (r"[AP]M", "%p"),
    (r"(?<![-+\d])\d+:\d\d", "%H:%M"),
    (r"(?<=%M):\d\d", ":%S"),
    (r"(?<=%S)\.\d+", ".%f"),
    (r"[-+]\d\d:?\d\d$", "%z"),
)


def compute_time_ranks(cells: Sequence[str], column: str, date_format: str | None) -> np.ndarray:
    """Return the dense rank of each of `cells`, from 0 for the oldest. `column` is the name for error messages."""
    values = list(dict.fromkeys(cells))
    if date_format:
        ranks = _rank_dates(values, column, date_format=date_format)
    elif all(map(_NUMBER.fullmatch, values)):
        ranks = _compute_dense_ranks(np.array(list(map(Decimal, values)), dtype=object))
    else:
        ranks = _rank_dates_of_unknown_format(values, column)
    rank_by_value = dict(zip(values, ranks.tolist(), strict=True))
    return np.array([rank_by_value[cell] for cell in cells], dtype=np.int64)


def _compute_dense_ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _rank_dates_of_unknown_format(values: list[str], column: str) -> np.ndarray:
    """Infer whether the day or the month comes first. Raise InputError if that is unknown and affects the ranks."""
    matches = [match for match in map(_DAY_AND_MONTH.match, values) if match]
    day_first_example = next((match.string for match in matches if int(match["first"]) > _MAX_MONTH), None)
    month_first_example = next((match.string for match in matches if int(match["second"]) > _MAX_MONTH), None)
    if day_first_example and month_first_example:
        raise InputError(
            f"The column {quote_value(column)} has the day first in {quote_value(day_first_example)} and the month "
            f"first in {quote_value(month_first_example)}. Write all its dates in one format."
        )
    values = [_ZONE_NAME.sub("", value) if len(value) > _MAX_LENGTH_WITHOUT_ZONE else value for value in values]
    ranks = _rank_dates(values, column, day_first=bool(day_first_example))
    is_ambiguous = matches and not day_first_example and not month_first_example
    if is_ambiguous and (ranks != _rank_dates(values, column, day_first=True)).any():
        raise InputError(
            f"Dates in {quote_value(column)}, such as {quote_value(matches[0].string)}, could have the day or the "
            f"month first. Pass {_format_date_option(matches[0], '%d', '%m')} or "
            f"{_format_date_option(matches[0], '%m', '%d')}."
        )
    return ranks


def _format_date_option(date: re.Match[str], first_code: str, second_code: str) -> str:
    """Return the --date-format option that parses `date`, a match of `_DAY_AND_MONTH`, with any time of day."""
    year_code = "%y" if len(date["year"]) == 2 else "%Y"
    time_format = date.string[date.end() : _MAX_GUESSED_LENGTH]
    for pattern, code in _TIME_CODES:
        time_format = re.sub(pattern, code, time_format, count=1, flags=re.IGNORECASE)
    date_format = date["separator"].join([first_code, second_code, year_code]) + time_format
    return format_option("--date-format", date_format)


def _rank_dates(
    values: list[str], column: str, *, date_format: str | None = None, day_first: bool = False
) -> np.ndarray:
    import pandas as pd

    cells = pd.Series(values, dtype=object)
    try:
        with warnings.catch_warnings(action="ignore"):
            timestamps = _parse_dates(cells, date_format, day_first) if date_format else _infer_dates(cells, day_first)
    except (ValueError, OverflowError, re.error) as error:
        raise InputError(f"Cannot read the dates in {quote_value(column)}: {error}. Check --date-format.") from None
    invalid_cells = cells[timestamps.isna()]
    if len(invalid_cells):
        raise InputError(
            f"--order-by needs dates or numbers, but {quote_value(column)} holds {quote_value(invalid_cells.iloc[0])}. "
            "Correct that value, or specify its format, as in --date-format '%d/%m/%Y'."
        )
    return _compute_dense_ranks(np.asarray(timestamps.dt.tz_localize(None)))


def _infer_dates(cells: "pd.Series", day_first: bool) -> "pd.Series":
    """Parse `cells` as ISO 8601, then in the first remaining cell's format, and the rest one by one, which is slow."""
    from pandas.tseries.api import guess_datetime_format

    timestamps = _parse_dates(cells, "ISO8601", day_first)
    for should_guess_format in (True, False):
        unparsed = cells[timestamps.isna()]
        if not len(unparsed):
            break
        date_format = None
        if should_guess_format:
            date_format = guess_datetime_format(unparsed.iloc[0][:_MAX_GUESSED_LENGTH], dayfirst=day_first)
        if date_format is None and _parse_dates(unparsed[:1], "mixed", day_first).isna().all():
            break
        timestamps = timestamps.fillna(_parse_dates(unparsed, date_format or "mixed", day_first))
    return timestamps


def _parse_dates(cells: "pd.Series", date_format: str, day_first: bool) -> "pd.Series":
    """Return UTC timestamps, with NaT for the `cells` that do not match `date_format`."""
    import pandas as pd

    return pd.to_datetime(cells, format=date_format, dayfirst=day_first, utc=True, errors="coerce").dt.as_unit("us")
