"""Decoding a source's bytes with the specified or detected encoding."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from autofs.corpus import limits
from autofs.corpus.io.source import BLOCK_BYTES, Source, enforce_size_limit
from autofs.corpus.messages import build_text_length_error
from autofs.errors import InputError

# Latin-1 is omitted: Windows-1252 covers all its letters.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{code_page}" for code_page in range(1250, 1258)),
    *("cp874", "cp866", "koi8-r", "cp932", "euc-jp", "cp949", "gb18030", "big5"),
)
# These bound the memory that detection needs, so that predict can stream a file of any size.
_MAX_DETECTION_BYTES = 64 * 2**20
_MAX_STREAMING_DETECTION_BYTES = 8 * 2**20
_MIN_UTF8_LINE_FRACTION = 0.2
# chardet honours an HTML or XML encoding declaration near the start, so it must not be cut out.
_DECLARATION_PREFIX = re.compile(rb"(?is).{0,4096}?<(?:meta|\?xml)[^>]{0,200}(?:charset|encoding)[^>]{0,200}>")
_ASCII_BYTES = bytes(range(128))
_MAX_LINES_PER_BYTE_SET = 8
_MAX_EVIDENCE_BYTES = 2**20
_ASCII_CONTEXT_BYTES = 128
_LONG_ASCII_SPAN = re.compile(rb"(?<![\t-\r -~])[\t-\r -~]{%d,}" % (2 * _ASCII_CONTEXT_BYTES))
_MAX_ESCAPE_LENGTH = 6


def detect_encoding(data: bytes, name: str) -> str:
    """Return the encoding of `data`. Raise InputError, naming the file `name`, if it is corrupted UTF-8."""
    import chardet

    evidence = _select_evidence(data)
    result = chardet.detect(
        evidence, include_encodings=ENCODINGS, max_bytes=len(evidence) or 1, no_match_encoding="utf-8"
    )
    encoding = "utf-8" if result["encoding"] in (None, "ascii") else str(result["encoding"])
    if not encoding.lower().startswith("utf"):
        _reject_corrupted_utf8(data, name)
    return encoding


def _select_evidence(data: bytes) -> bytes:
    """Return `data` without its redundant parts, because chardet scores only the start of its input.

    Few lines are kept for each set of non-ASCII bytes. Otherwise rows with only typographic punctuation, which is
    the same in most code pages, would displace the letters that identify the encoding.
    """
    if data.isascii() or b"\0" in data:  # UTF-16 and UTF-32 cannot be cut at arbitrary bytes.
        return data
    prefix = _DECLARATION_PREFIX.match(data)
    evidence = bytearray(prefix[0] if prefix else b"")
    line_counts: Counter[frozenset[int]] = Counter()
    for line in data[len(evidence) :].splitlines(keepends=True):
        non_ascii_bytes = frozenset(line.translate(None, _ASCII_BYTES))
        line_counts[non_ascii_bytes] += 1
        if line_counts[non_ascii_bytes] <= _MAX_LINES_PER_BYTE_SET:
            evidence += _LONG_ASCII_SPAN.sub(_shorten_span, line)
        if len(evidence) >= _MAX_EVIDENCE_BYTES:
            break
    return bytes(evidence)


def _shorten_span(span: re.Match[bytes]) -> bytes:
    return span[0][:_ASCII_CONTEXT_BYTES] + span[0][-_ASCII_CONTEXT_BYTES:]


def _reject_corrupted_utf8(data: bytes, name: str) -> None:
    """Raise InputError if `data` is largely UTF-8, which a legacy code page would silently garble.

    In true legacy text, under a third of the non-ASCII bytes, and almost no whole line, are valid UTF-8 by chance.
    """
    valid_text = data.decode("utf-8", "ignore")
    invalid_byte_count = len(data) - len(valid_text.encode())
    valid_character_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    lines = [line for line in data.splitlines() if not line.isascii()]
    valid_line_count = sum(line.decode("utf-8", "ignore").encode() == line for line in lines)
    if valid_character_count < invalid_byte_count and valid_line_count < _MIN_UTF8_LINE_FRACTION * len(lines):
        return
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise _build_decoding_error(name, "utf-8", error, first_line_number=1) from None


def _build_decoding_error(name: str, encoding: str, error: UnicodeError, first_line_number: int) -> InputError:
    detail = str(error)
    if isinstance(error, UnicodeDecodeError):
        preceding_text = error.object[: error.start].decode(encoding, "replace")
        line_number = first_line_number + io.StringIO(preceding_text, newline=None).read().count("\n")
        detail = f"byte {error.object[error.start]:#04x} in line {line_number:,}"
    return InputError(
        f"{name} is not all {encoding} text ({detail}). Correct that line, or, if the whole file has another "
        "encoding, name it with --encoding."
    )


class DecodedText:
    """A decoded source with universal newlines. `head` is its first block; `is_short` means that there is no other."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        self.name = source.name
        self.is_short = len(source.head) < BLOCK_BYTES
        self.encoding = encoding or detect_encoding(self._read_detection_bytes(), self.name)
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise InputError(f"There is no encoding {self.encoding!r}. Try --encoding utf-8 or cp1252.") from None
        self.head = "".join(self._decode_blocks([source.head], final=self.is_short))

    def read(self) -> str:
        return "".join(self._decode_blocks(enforce_size_limit(self.source.iter_blocks(), self.name), final=True))

    def iter_lines(self, keep_line_endings: bool = False) -> Iterator[str]:
        """Yield each line in constant memory. It ends in a line feed, or as in the file with `keep_line_endings`."""
        chunks = self._iter_line_chunks(translate=not keep_line_endings)
        return chain.from_iterable(io.StringIO(chunk, newline="") for chunk in chunks)

    def get_head_lines(self) -> list[str]:
        """Return the complete lines of `head`."""
        lines = io.StringIO(self.head).readlines()
        return lines if self.is_short or len(lines) == 1 else lines[:-1]

    def _read_detection_bytes(self) -> bytes:
        if self.is_short or not self.source.rereadable:
            return self.source.head
        max_bytes = _MAX_STREAMING_DETECTION_BYTES if self.source.streaming else _MAX_DETECTION_BYTES
        return b"".join(islice(self.source.iter_blocks(), max_bytes // BLOCK_BYTES))

    def _iter_line_chunks(self, *, translate: bool) -> Iterator[str]:
        partial_line = ""
        for block in self._decode_blocks(self.source.iter_blocks(), final=True, translate=translate):
            end = max(block.rfind("\n"), block.rfind("\r")) + 1
            if end:
                yield partial_line + block[:end]
                partial_line = ""
            partial_line += block[end:]
            # Escape sequences and other cells make a line longer than its text.
            if len(partial_line) > _MAX_ESCAPE_LENGTH * limits.MAX_TEXT_CHARS:
                raise build_text_length_error(f"A line of {self.name}")
        yield partial_line

    def _decode_blocks(self, blocks: Iterable[bytes], *, final: bool, translate: bool = True) -> Iterator[str]:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(), translate)
        line_number = 1
        try:
            for index, block in enumerate(blocks):
                text = decoder.decode(block)
                yield text if index else text.removeprefix("\ufeff")
                line_number += text.count("\n")
            yield decoder.decode(b"", final=final)
        except UnicodeError as error:
            raise _build_decoding_error(self.name, self.encoding, error, line_number) from None
