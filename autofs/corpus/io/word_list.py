"""Word lists: one word or phrase per line."""

from pathlib import Path

from autofs.corpus.io.decoding import detect_encoding
from autofs.errors import InputError


def read_word_list(path: str | Path) -> list[str]:
    """Return the lines of `path`, without blank lines and comments, which start with `# `."""
    try:
        data = Path(path).read_bytes()
        lines = data.decode(detect_encoding(data, str(path))).splitlines()
    except (OSError, ValueError) as error:
        # The first sentence only: --encoding does not apply to word lists.
        cause = str(error).partition("). ")[0] + ")" if isinstance(error, InputError) else error
        raise InputError(
            f"Cannot read the word list {path}: {cause}. Give a UTF-8 text file with one entry per line."
        ) from None
    return [line.strip() for line in lines if line.strip() and not line.startswith("# ")]
