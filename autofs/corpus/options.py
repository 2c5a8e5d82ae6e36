"""Options that override what is inferred from a file's content."""

from dataclasses import dataclass, replace

NO_TEXT = "none"
"""The value of `text` that reads a table as features alone."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file. Each field is the command-line option of the same name, and is inferred by default.

    A column is identified by its name or by its position, counted from 1.

    Parameters
    ----------
    text : str or sequence of str, optional
        The text columns. Several are joined by line breaks. "none" reads a table as features alone.
    label : str, optional
        The label column, or one 0/1 indicator column per class, as "a,b,c".
    encoding : str, optional
        The character encoding, such as "cp1252".
    sheet : str, optional
        The worksheet, by name or position. It also selects a split of a directory, or a list of a JSON file.
    separator : str, optional
        The field separator of a delimited file. "tab" and "space" are accepted.
    header : bool, optional
        Whether the table starts with column names (--header, --no-header).
    label_separator : str, optional
        The separator between the labels of a multi-label cell. "none" reads each cell as one label.
    keep_label_case : bool, default=False
        Whether labels that differ only in letter case are different classes.
    group : str, optional
        A column whose equal values stay on one side of every split.
    order_by : str, optional
        A column of dates or numbers. Splits are then chronological, and the newest rows are the test set.
    date_format : str, optional
        The date format of `order_by`, in `strptime` codes.
    feature : str or sequence of str, optional
        Numeric or categorical columns to select from, beside the text. Without a text, the default is all of them.
    weight : str, optional
        A column of row weights, for fitting and scoring.

    Examples
    --------
    >>> ReadOptions(text="body", label=3).text
    ('body',)
    """

    text: tuple[str, ...] = ()
    label: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    label_separator: str | None = None
    keep_label_case: bool = False
    group: str | None = None
    order_by: str | None = None
    date_format: str | None = None
    feature: tuple[str, ...] = ()
    weight: str | None = None

    def __post_init__(self) -> None:
        # Callers also pass a single name, a JSON list or an integer position.
        for name in ("text", "feature"):
            value = getattr(self, name)
            columns = (value,) if isinstance(value, str | int) else () if value is None else value
            object.__setattr__(self, name, tuple(map(str, columns)))
        for name in ("label", "sheet", "group", "order_by", "weight"):
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, str(value))

    def make_test_options(self) -> "ReadOptions":
        """Return the options for a test file, which needs no dates. Its groups determine the intervals."""
        return replace(self, order_by=None, date_format=None)


DEFAULT_READ_OPTIONS = ReadOptions()
