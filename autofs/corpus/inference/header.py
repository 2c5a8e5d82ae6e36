"""Locates the table in a grid of cells: its preamble, its header if any, and its width."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from autofs.corpus import limits
from autofs.corpus.corpus import make_equality_key
from autofs.corpus.inference.column_names import is_common_name, is_title, rank_text_name
from autofs.corpus.inference.column_profile import NUMBER, ColumnProfile
from autofs.corpus.messages import build_count_limit_error, format_list, quote_value
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table, is_blank
from autofs.errors import InputError
from autofs.utils.formatting import format_count

_SAMPLE_ROW_COUNT = 500
_MAX_PREAMBLE_ROWS = 30
_MAX_NAME_LENGTH = 40
_MAX_NAME_WORDS = 3
_MAX_MATCHED_LENGTH = 300
# Export metadata above a table can resemble data, but not for this many rows.
_CONFIRMING_DATA_ROW_COUNT = 3
_MIN_NAME_LENGTH_RATIO = 2
_MIN_NUMBERED_HEADER_WIDTH = 3

# A survey question is this many times longer than its answers, which are few and repeated.
_MIN_QUESTION_LENGTH_RATIO = 3
_MAX_DISTINCT_ANSWERS = 12
_MIN_ANSWER_COUNT = 50

# A grid is regular if this fraction of its rows have one length. Its width is then a quantile of the filled lengths.
_MIN_REGULAR_FRACTION = 0.9
_WIDTH_QUANTILE = 0.7
# The fraction of rows that makes a length common. It is lower where there are many distinct lengths.
_COMMON_LENGTH_FRACTION = 0.1
_RAGGED_COMMON_LENGTH_FRACTION = 0.02
_MIN_RAGGED_LENGTH_COUNT = 6


def build_table_from_grid(
    name: str, grid: Iterable[Row], options: ReadOptions, notes: list[str], separator: str = ","
) -> Table:
    """Return the table in `grid`, and append to `notes` how its header was determined."""
    grid = iter(grid)
    sample = list(islice(grid, _SAMPLE_ROW_COUNT))
    if any(len(row) > limits.MAX_COLUMNS for row in sample):
        raise build_count_limit_error(name, limits.MAX_COLUMNS, "columns")
    detector = _HeaderDetector(sample, options)
    header_index = None if options.header is False else detector.find_header_index()
    if header_index is None:
        data_start = detector.find_data_start() if options.header is None else 0
        preamble = sample[:data_start]
        header_row = []
        header = [""] * _get_headerless_width(sample[data_start:], detector.width)
        notes.append("Found no header, so columns go by position (--header overrides this).")
    else:
        data_start = header_index + 1
        preamble = sample[:header_index]
        header_row = sample[header_index]
        header = _align_header(header_row, sample[data_start:])
        if not detector.count_recognized_names(header_row) and not options.header:
            notes.append(f"Took {format_list(filter(None, header_row))} as column names (--no-header overrides this).")
    preamble = [row for row in preamble if not is_blank(row)]
    if preamble:
        first_line = " ".join(preamble[0]).strip()
        notes.append(f"Skipped {format_count(len(preamble), 'line')} above the table, from {quote_value(first_line)}.")
    return Table(name, header, chain(sample[data_start:], grid), notes, separator=separator, header_row=header_row)


def check_single_column_header(name: str, sample: Sequence[Row]) -> None:
    """Raise InputError if the first cell of a one-column table without a detected header could be its name."""
    first, *others = ("".join(row).strip() for row in sample)
    others = list(filter(None, others))
    if not first or not others or not _is_name_like(first):
        return
    is_outlier = sum(map(_is_name_like, others)) < len(others) / 2
    if is_outlier or rank_text_name(first) or is_title(first):
        raise InputError(
            f"The first row of {name}, {quote_value(first)}, could be a column name or a text. "
            "Pass --header if it is a name, or --no-header to classify it too."
        )


def get_trimmed_length(row: Row) -> int:
    """Return the length of `row` without its trailing empty cells."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def get_expected_names(options: ReadOptions) -> set[str]:
    """Return the normalized column names in `options`, excluding positions."""
    names = (*options.text, *options.feature, options.label, options.group, options.order_by, options.weight)
    return {make_equality_key(name) for name in names if name and not name.isdecimal()}


def _count_filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_name_like(cell: str) -> bool:
    return len(cell) <= _MAX_NAME_LENGTH and len(cell.split()) <= _MAX_NAME_WORDS and cell[-1] not in ".!"


class _HeaderDetector:
    """Finds the header in the first rows of a grid by comparing each row with the column profiles."""

    def __init__(self, sample: Sequence[Row], options: ReadOptions) -> None:
        self._sample = sample
        self._is_header_required = bool(options.header)
        self._expected_names = get_expected_names(options)
        self._rows = [row for row in sample if not is_blank(row)]
        self.width = _estimate_width(self._rows)
        self._profiles = [ColumnProfile(self._rows[1:], column) for column in range(self.width)]
        self._candidate_indices = [index for index, row in enumerate(sample) if not is_blank(row)][:_MAX_PREAMBLE_ROWS]
        multi_cell_count = sum(_count_filled_cells(row) > 1 for row in self._rows)
        self._min_filled_count = 2 if multi_cell_count > len(self._rows) / 2 else 1

    def count_recognized_names(self, row: Row) -> int:
        """Return how many cells of `row` are common column names or are named in the options."""
        cells = (cell for cell in row if len(cell) < _MAX_MATCHED_LENGTH and not NUMBER.fullmatch(cell))
        return sum(is_common_name(cell) or make_equality_key(cell) in self._expected_names for cell in cells)

    def find_data_start(self) -> int:
        """Return the first row index of a headerless table: after the preamble's last blank or comment line."""
        start = 0
        for index, row in enumerate(self._sample[:_MAX_PREAMBLE_ROWS]):
            if is_blank(row) or (row[0].startswith(("#", "sep=", "```")) and _count_filled_cells(row) == 1):
                start = index + 1
            elif _count_filled_cells(row) >= self._min_filled_count:
                return start
        return 0

    def find_header_index(self) -> int | None:
        """Return the index of the row above the data with the most common or requested column names, if any."""
        preamble_indices: list[int] = []
        named_indices: list[int] = []
        data_row_count = 0
        for index in self._candidate_indices:
            row = self._sample[index]
            has_recognized_names = bool(self.count_recognized_names(row))
            is_full_header = has_recognized_names and get_trimmed_length(row) == self.width
            if _count_filled_cells(row) < self._min_filled_count and not is_full_header:
                continue
            if not data_row_count and (_is_range_header(row) or self._is_numbered_header(index)):
                return index
            if self._is_data_row(row) and (data_row_count or named_indices or not self._has_only_names(row)):
                data_row_count += 1
                if data_row_count == _CONFIRMING_DATA_ROW_COUNT:
                    break
                continue
            if has_recognized_names and (not data_row_count or (not named_indices and self._has_only_names(row))):
                named_indices.append(index)
            if not data_row_count:
                preamble_indices.append(index)
        if named_indices:
            return max(
                named_indices,
                key=lambda index: (self.count_recognized_names(self._sample[index]), self._count_filled_in_row(index)),
            )
        return self._find_unrecognized_header(preamble_indices)

    def _is_numbered_header(self, index: int) -> bool:
        """Return whether the first row names the label column and numbers the others, as wavelengths do."""
        pairs = zip(self._sample[index], self._profiles, strict=False)
        named_pairs = [(cell.strip(), profile) for cell, profile in pairs if cell and not NUMBER.fullmatch(cell)]
        if index != self._candidate_indices[0] or len(named_pairs) != 1 or self.width < _MIN_NUMBERED_HEADER_WIDTH:
            return False
        name, profile = named_pairs[0]
        return bool(self.count_recognized_names([name])) and name not in profile.value_counts

    def _count_filled_in_row(self, index: int) -> int:
        return _count_filled_cells(self._sample[index])

    def _find_unrecognized_header(self, preamble_indices: list[int]) -> int | None:
        """Return the index of a header that has no common column name."""
        full_indices = [index for index in preamble_indices if self._count_filled_in_row(index) >= self.width - 1]
        # If no row is recognizable as data, only the first row can be distinguished from the others.
        if not any(self._is_data_row(self._sample[index]) for index in self._candidate_indices):
            full_indices = full_indices[:1]
        likely_indices = [index for index in full_indices if self._resembles_header(self._sample[index])]
        if likely_indices:
            after_blank_row = [index for index in likely_indices if index and is_blank(self._sample[index - 1])]
            return max(after_blank_row[-1:] or likely_indices, key=self._count_filled_in_row)
        return next(iter(full_indices or self._candidate_indices), None) if self._is_header_required else None

    def _is_data_row(self, row: Row) -> bool:
        """Return whether `row` has numbers in the numeric columns, or else a category that another row has."""
        pairs = zip(row, self._profiles, strict=False)
        numeric_cells = [cell.strip() for cell, profile in pairs if profile.is_numeric and cell.strip()]
        if numeric_cells:
            return all(map(NUMBER.fullmatch, numeric_cells))
        return any(
            cell.strip() == other[column].strip()
            for column, cell in enumerate(row[: self.width])
            if self._profiles[column].is_categorical and cell.strip() in self._profiles[column].value_counts
            for other in self._rows
            if column < len(other) and other != row
        )

    def _has_only_names(self, row: Row) -> bool:
        return self.count_recognized_names(row) >= 2 and all(len(cell) <= _MAX_NAME_LENGTH for cell in row)

    def _resembles_header(self, row: Row) -> bool:
        pairs = [(cell.strip(), profile) for cell, profile in zip(row, self._profiles, strict=False) if cell.strip()]
        if any(profile.is_numeric and not NUMBER.fullmatch(cell) for cell, profile in pairs):
            return True
        if any(_is_survey_question(cell, profile) for cell, profile in pairs):
            return True
        if not pairs or not all(_is_name_like(cell) for cell, _ in pairs):
            return False
        if any(profile.is_categorical for _, profile in pairs):
            return True
        # Without a categorical column, a name differs from a short text only by its length.
        cell, profile = max(pairs, key=lambda pair: pair[1].mean_length)
        return " " not in cell and profile.mean_length > _MIN_NAME_LENGTH_RATIO * len(cell)


def _is_survey_question(cell: str, profile: ColumnProfile) -> bool:
    """Return whether `cell` is much longer than the few distinct answers in its column."""
    has_few_answers = (
        profile.is_categorical
        and len(profile.value_counts) <= _MAX_DISTINCT_ANSWERS
        and profile.filled_count >= _MIN_ANSWER_COUNT
    )
    return has_few_answers and len(cell) > _MIN_QUESTION_LENGTH_RATIO * profile.mean_length > 0


def _is_range_header(row: Row) -> bool:
    """Return whether `row` is the 0, 1, 2, ... that pandas writes for unnamed columns."""
    cells = row[1:] if row and not row[0] else row
    return len(cells) > 1 and cells == [str(number) for number in range(len(cells))]


def _estimate_width(rows: Sequence[Row]) -> int:
    """Return the number of commonly filled columns, excluding fragments of texts with unquoted separators."""
    length_counts = Counter(map(len, rows))
    trimmed_lengths = sorted(map(get_trimmed_length, rows))
    if not trimmed_lengths:
        return 0
    if max(length_counts.values()) >= _MIN_REGULAR_FRACTION * len(rows):
        return trimmed_lengths[int(_WIDTH_QUANTILE * len(rows))]
    # Unquoted texts produce many different lengths, and then the shortest rows have the true width.
    is_ragged = len(length_counts) >= _MIN_RAGGED_LENGTH_COUNT
    min_row_count = len(rows) * (_RAGGED_COMMON_LENGTH_FRACTION if is_ragged else _COMMON_LENGTH_FRACTION)
    common_lengths = [length for length, count in length_counts.items() if length > 1 and count >= min_row_count]
    return min([trimmed_lengths[-1], *common_lengths])


def _get_headerless_width(rows: Sequence[Row], estimated_width: int) -> int:
    """In a rectangular grid, a sparse last column is a real column rather than overflow from the text."""
    rows = [row for row in rows if not is_blank(row)]
    is_rectangular = len(set(map(len, rows))) == 1
    return max(map(get_trimmed_length, rows)) if is_rectangular else estimated_width


def _align_header(header_row: Row, data_rows: Sequence[Row]) -> Row:
    data_rows = [row for row in data_rows if not is_blank(row)]
    header = header_row[: get_trimmed_length(header_row)]
    if len(data_rows) > 1 and all(get_trimmed_length(row) == len(header_row) + 1 for row in data_rows):
        first_profile = ColumnProfile(data_rows, 0)
        if first_profile.is_numeric and len(first_profile.value_counts) == len(data_rows):
            return ["", *header]  # R writes no column name for its row names.
    # A trailing unnamed column is real if the header has a cell for it and many rows fill it.
    return header + [""] * (min(len(header_row), _estimate_width(data_rows)) - len(header))
