"""Selects the text and label columns: by option, by name or by content."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from autofs.corpus.corpus import factorize, make_equality_key
from autofs.corpus.inference import column_names
from autofs.corpus.inference.column_profile import ColumnProfile
from autofs.corpus.messages import MAX_VALUE_LENGTH, format_list, format_option, quote_value
from autofs.corpus.table import Row, Table, make_column_name
from autofs.errors import InputError, build_unknown_name_error

_SPLIT_NAMES = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_MIN_FILLED_FRACTION = 0.5
_MAX_LISTED_CHOICES = 12
_MAX_LISTED_COLUMNS = 40
_MAX_LABEL_LENGTH = 100
_MIN_NAME_SIMILARITY = 0.6
_MIN_UNRANKED_FILLED_FRACTION = 0.1


class ColumnSelector:
    """Selects columns of `table` from a `sample` of its rows, and records inferred choices in `table.notes`."""

    def __init__(self, table: Table, sample: Sequence[Row]) -> None:
        self.table = table
        self.header = table.header
        self.profiles = [ColumnProfile(sample, column) for column in range(len(self.header))]
        self._sample = sample

    def find_column(self, name: str) -> int | None:
        """Return the index for `name`: an exact match, else a case-insensitive one, else a 1-based position."""
        if name in self.header:
            return self.header.index(name)
        keys = list(map(make_equality_key, self.header))
        if make_equality_key(name) in keys:
            return keys.index(make_equality_key(name))
        if re.fullmatch("[0-9]{1,6}", name) and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        return None

    def require_column(self, name: str, option: str) -> int:
        column = self.find_column(name)
        if column is None:
            choices = [cell if _is_typable(cell) else quote_value(cell) for cell in self.header[:_MAX_LISTED_COLUMNS]]
            error = build_unknown_name_error("column", name, choices)
            raise InputError(f"{option}: {error} A position from 1 to {len(self.header)} also names one.")
        return column

    def require_label_columns(self, name: str) -> list[int]:
        """Return the columns that --label names: one, or an indicator column for each class."""
        parts = [name] if self.find_column(name) is not None else [part.strip() for part in name.split(",")]
        return list(dict.fromkeys(self.require_column(part, "--label") for part in parts))

    def format_options(self, option: str, columns: Sequence[int]) -> str:
        """Return the command-line options that select `columns`, by position if a name is hard to type."""
        arguments = []
        for column in columns:
            name = self.header[column]
            position = str(column + 1)
            use_position = not _is_typable(name) and self.find_column(position) == column
            arguments.append(format_option(option, position if use_position else name))
        return " ".join(arguments)

    def select_text_columns(
        self,
        requested_names: Sequence[str],
        trained_names: Sequence[str],
        excluded: Sequence[int] = (),
        *,
        shares_options: bool = False,
    ) -> list[int]:
        """Return the columns `requested_names`, else `trained_names` if all exist, else the inferred ones.

        `shares_options` means that --text would also apply to the training file, so errors do not advise it.
        """
        if requested_names:
            return list(dict.fromkeys(self.require_column(name, "--text") for name in requested_names))
        text_role, label_role = self.table.roles or (None, None)
        if text_role is not None:
            return [text_role]
        if label_role is not None:
            excluded = [*excluded, label_role]
        available = self._get_available_columns(excluded)
        matches = self._find_all_columns(trained_names, excluded)
        if matches and self._is_reliable_match(matches, available):
            return matches
        try:
            columns, ignored = self._infer_text_columns(available)
        except InputError:
            if not trained_names or not available:
                raise
            raise self._build_missing_text_error(trained_names, available, shares_options) from None
        if trained_names and set(matches) != set(columns):
            if not self._can_substitute(columns, ignored, trained_names):
                raise self._build_missing_text_error(trained_names, available, shares_options)
            self.table.notes.append(f"Read {self._format_names(columns)} in place of {format_list(trained_names)}.")
        if ignored:
            self.table.notes.append(f"Text in {self._format_names(ignored)} is not read (--text chooses columns).")
        return columns

    def _is_reliable_match(self, matches: list[int], available: list[int]) -> bool:
        """Return whether `matches` are named columns, or positions that hold the main text in this file too."""
        if not any(map(self._is_unnamed, matches)):
            return True
        profiles = self.profiles
        longest = max(available, key=lambda column: profiles[column].has_words * profiles[column].mean_length)
        return longest in matches and all(profiles[column].is_free_text for column in matches)

    def _can_substitute(self, columns: list[int], ignored: list[int], trained_names: Sequence[str]) -> bool:
        """Return whether the inferred `columns` can replace `trained_names` without losing any of the input."""
        surviving = {self.find_column(name) for name in trained_names if not re.fullmatch(r"column \d+", name)}
        if len(columns) < len(trained_names) or not surviving - {None} <= set(columns):
            return False
        headers = [self.header[column] for column in columns]
        if all(map(column_names.is_title, headers)) and not all(map(column_names.is_title, trained_names)):
            return False
        has_alternative = any(self.profiles[column].has_phrases for column in ignored)
        return not has_alternative or any(map(column_names.rank_text_name, headers))

    def _build_missing_text_error(
        self, trained_names: Sequence[str], available: list[int], shares_options: bool
    ) -> InputError:
        matches = {name: self.find_column(name) for name in trained_names}
        missing_names = [name for name, column in matches.items() if column not in available]
        candidates = [
            column
            for column in available
            if column not in matches.values()
            and self.profiles[column].has_words
            and column_names.rank_label_name(self.header[column]) < column_names.STRONG_RANK
        ]
        for name in missing_names:
            match = matches[name] = self._find_most_similar_column(name, candidates)
            candidates = [column for column in candidates if column != match]
        suggestion = [column for column in matches.values() if column is not None]
        advice = "Add or rename columns to match"
        if suggestion and not shares_options:
            advice += f", or choose the columns to read, as in {self.format_options('--text', suggestion)}"
        elif not shares_options:
            advice += ", or name the column to read with --text"
        return InputError(
            f"The training text is in {format_list(trained_names)}, but {self.table.name} has no text column "
            f"{format_list(missing_names or trained_names)}. Its columns are {format_list(self.header, 20)}. {advice}."
        )

    def _find_most_similar_column(self, name: str, candidates: list[int]) -> int | None:
        """Return the candidate with a name like `name`, else the longest free-text one."""
        similarities = {
            column: SequenceMatcher(None, make_equality_key(name), make_equality_key(self.header[column][:100])).ratio()
            for column in candidates
        }
        similar = [column for column in candidates if similarities[column] >= _MIN_NAME_SIMILARITY]
        if similar:
            return max(similar, key=similarities.__getitem__)
        free_text = [column for column in candidates if self.profiles[column].is_free_text]
        return max(free_text, key=self._get_mean_length, default=None)

    def _infer_text_columns(self, available: list[int]) -> tuple[list[int], list[int]]:
        """Return the text columns, and the free-text columns that are not read."""
        if not available:
            raise InputError(f"{self.table.name} has no column left for the text. Name one with --text.")
        free_text = [
            column
            for column in available
            if self.profiles[column].is_free_text
            and not column_names.is_metadata(self.header[column])
            and column_names.rank_label_name(self.header[column]) < column_names.COMPOUND_RANK
        ]
        titles = [column for column in free_text if column_names.is_title(self.header[column])]
        candidates = (
            self._find_named_text_columns(available, free_text)
            or [column for column in free_text if column not in titles]
            or free_text
            or self._find_fallback_text_columns(available)
        )
        main_column = max(candidates, key=self._get_mean_length)
        min_length = self._get_mean_length(main_column) / 2
        comparable = sorted(column for column in candidates if self._get_mean_length(column) > min_length)
        if len(comparable) > 1:
            raise InputError(
                f"The text could be in {self._format_names(comparable)}. Choose one, as in "
                f"{self.format_options('--text', comparable[:1])}, or read them all with "
                f"{self.format_options('--text', comparable[:_MAX_LISTED_CHOICES])}."
            )
        columns = {main_column, *titles[:1]}
        phrases = [column for column in free_text if self.profiles[column].has_phrases]
        if all(map(self._is_unnamed, available)):  # No name can identify a title, so every phrase column is read.
            columns.update(phrases)
        if all(map(self._is_sparse, columns)):
            dense = [column for column in phrases if not self._is_sparse(column)]
            self._check_sparse_choice("--text", main_column, dense)
        return sorted(columns), [column for column in free_text if column not in columns]

    def _find_named_text_columns(self, available: list[int], free_text: list[int]) -> list[int]:
        ranks = {column: column_names.rank_text_name(self.header[column]) for column in available}
        named = [
            column
            for column, rank in ranks.items()
            if rank == column_names.EXACT_RANK or (rank and column in free_text)
        ]
        if not named and not free_text:
            named = [column for column, rank in ranks.items() if rank >= column_names.STRONG_RANK]
        if not named:
            return []
        best_rank = max(ranks[column] for column in named)
        best = [column for column in named if ranks[column] == best_rank]
        if best_rank == column_names.EXACT_RANK:
            return best
        # Next to a much longer column, a name such as "comment" denotes an annotation rather than the text.
        min_length = 4 * max(map(self._get_mean_length, best))
        return best + [column for column in free_text if ranks[column] and self._get_mean_length(column) > min_length]

    def _find_fallback_text_columns(self, available: list[int]) -> list[int]:
        """Return the string column with the most distinct values."""
        profiles = self.profiles
        strings = [
            column
            for column in available
            if profiles[column].filled_count
            and not profiles[column].is_numeric
            and not profiles[column].is_date
            and column_names.rank_label_name(self.header[column]) < column_names.STRONG_RANK
        ]
        if not strings and len(self.header) > 1:
            raise InputError(
                f"No column of {self.table.name} looks like text. It has {format_list(self.header)}; "
                "name one with --text."
            )
        strings.sort(key=lambda column: (len(profiles[column].value_counts), profiles[column].mean_length))
        return strings[-1:] or available

    def select_label_columns(
        self, trained_name: str | None, excluded: Sequence[int], has_text: bool = True
    ) -> list[int]:
        """Return the label column, or an indicator column for each class. Without a text, those would be features."""
        _, label_role = self.table.roles or (None, None)
        if label_role is not None:
            return [label_role]
        matches = []
        if trained_name:
            matches = self._find_all_columns([trained_name], excluded)
            matches = matches or self._find_all_columns(trained_name.split(","), excluded)
        if matches and not self._is_unnamed(matches[0]):
            return matches
        if not has_text and self.table.default_label_column is not None:
            return [self.table.default_label_column]
        available = self._get_available_columns(excluded)
        ranks = {column: column_names.rank_label_name(self.header[column]) for column in available}
        candidates = [column for column in available if self._is_label_candidate(column, ranks[column])]
        if matches and set(matches) <= set(candidates):
            return matches
        indicators = self._find_indicator_columns(available) if has_text else []
        has_named_label = any(
            ranks[column] >= (column_names.EXACT_RANK if column in indicators else column_names.COMPOUND_RANK)
            for column in candidates
        )
        if indicators and not has_named_label:
            return indicators
        if not candidates:
            return [self._find_fallback_label_column(available, ranks)]
        best_rank = max(ranks[column] for column in candidates)
        best = [column for column in candidates if ranks[column] == best_rank]
        if not has_text and best_rank < column_names.COMPOUND_RANK:
            best = candidates  # Any feature may have a name such as "score".
        best = self._remove_equivalent_columns(best)
        if len(best) > 1:
            choices = sorted(dict.fromkeys(best + candidates), key=self._is_sparse)
            raise InputError(
                f"The label could be {self._format_choices(choices)}. "
                f"Choose one, as in {self.format_options('--label', choices[:1])}."
            )
        alternatives = [column for column in candidates if column != best[0]]
        if self._is_sparse(best[0]):
            dense = [column for column in alternatives if not self._is_sparse(column)]
            self._check_sparse_choice("--label", best[0], sorted(dense, key=lambda column: -ranks[column]))
        if alternatives and (has_text or best_rank < column_names.EXACT_RANK):
            other_names = self._format_names(alternatives)
            self.table.notes.append(
                f"The label is {self._format_names(best)}; --label could also choose {other_names}."
            )
        return best

    def _check_sparse_choice(self, option: str, column: int, alternatives: list[int]) -> None:
        """Raise InputError if the mostly empty `column` was inferred although `alternatives` keep most rows."""
        if alternatives:
            raise InputError(
                f"The {option.removeprefix('--')} could be in {self._format_choices([*alternatives, column])}, but "
                f"{quote_value(self.header[column])} is empty in {1 - self.profiles[column].filled_fraction:.0%} "
                f"of the rows. Choose one, as in {self.format_options(option, alternatives[:1])}, "
                f"or skip those rows with {self.format_options(option, [column])}."
            )

    def _is_label_candidate(self, column: int, rank: int) -> bool:
        profile = self.profiles[column]
        if rank == column_names.EXACT_RANK and profile.filled_count:
            return True
        if len(profile.value_counts) < 2 or profile.is_date or profile.is_continuous:
            return False
        if rank >= column_names.COMPOUND_RANK:
            return True
        is_split = {cell.lower() for cell in profile.value_counts} <= _SPLIT_NAMES
        is_metadata = not rank and (
            column_names.is_metadata(self.header[column]) or profile.filled_fraction < _MIN_UNRANKED_FILLED_FRACTION
        )
        return profile.is_categorical and profile.mean_length <= _MAX_LABEL_LENGTH and not is_split and not is_metadata

    def _find_fallback_label_column(self, available: list[int], ranks: dict[int, int]) -> int:
        """Return the only remaining column. If it holds no labels, `check_classes` reports the cause."""
        filled = [column for column in available if self.profiles[column].filled_count]
        named = [column for column in available if ranks[column] >= column_names.STRONG_RANK]
        categorical = [column for column in filled if self.profiles[column].is_categorical]
        for candidates in (named, categorical, filled):
            if len(candidates) == 1:
                return candidates[0]
        if len(self.header) == 1:
            raise InputError(
                f"{self.table.name} has only one column, but each row needs a text and a label. "
                "If each line has both, name the characters between them with --separator."
            )
        raise InputError(
            f"No column of {self.table.name} looks like a label: a few values that repeat. "
            f"It has {format_list(self.header, 20)}; name one with --label."
        )

    def _find_indicator_columns(self, available: list[int]) -> list[int]:
        """Return adjacent 0/1 columns that represent one class each: three or more, or two complementary ones."""
        columns = [column for column in available if self.profiles[column].is_indicator]
        if len(columns) < 2 or columns[-1] - columns[0] != len(columns) - 1:
            return []
        if len(columns) == 2:
            pairs = (row[columns[0] : columns[1] + 1] for row in self._sample)
            return columns if all(len(set(pair)) == 2 for pair in pairs) else []
        return columns

    def _remove_equivalent_columns(self, columns: list[int]) -> list[int]:
        """Of columns that partition the rows identically, such as a class id and its name, keep the name."""
        column_by_partition: dict[tuple[int, ...], int] = {}
        for column in sorted(columns, key=lambda column: self.profiles[column].is_numeric):
            cells = ("".join(row[column : column + 1]).strip() for row in self._sample)
            column_by_partition.setdefault(tuple(factorize(cells).tolist()), column)
        return sorted(column_by_partition.values())

    def _find_all_columns(self, column_names: Sequence[str], excluded: Sequence[int]) -> list[int]:
        """Return the indices of `column_names`, or [] if any is missing or excluded."""
        columns = [column for column in map(self.find_column, column_names) if column is not None]
        return columns if len(columns) == len(column_names) and set(columns).isdisjoint(excluded) else []

    def _get_available_columns(self, excluded: Sequence[int]) -> list[int]:
        return sorted(set(range(len(self.header))).difference(excluded))

    def _get_mean_length(self, column: int) -> float:
        return self.profiles[column].mean_length

    def _is_unnamed(self, column: int) -> bool:
        return self.header[column] == make_column_name(column)

    def _is_sparse(self, column: int) -> bool:
        return self.profiles[column].filled_fraction < _MIN_FILLED_FRACTION

    def _format_names(self, columns: Sequence[int]) -> str:
        return format_list(self.header[column] for column in columns)

    def _format_choices(self, columns: Sequence[int]) -> str:
        choices = []
        for column in columns[:_MAX_LISTED_CHOICES]:
            values = (value for value, _ in self.profiles[column].value_counts.most_common())
            choices.append(f"{quote_value(self.header[column])} ({format_list(values, 3)})")
        return ", or ".join(choices)


def _is_typable(name: str) -> bool:
    return len(name) <= MAX_VALUE_LENGTH and name.isprintable()
