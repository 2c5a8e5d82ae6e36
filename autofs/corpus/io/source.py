"""The decompressed bytes of a file or of standard input."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any

from autofs.corpus import limits
from autofs.corpus.messages import build_file_size_error, format_list
from autofs.errors import InputError

BLOCK_BYTES = 2**20
ZIP_SIGNATURE = b"PK\x03\x04"
ARCHIVE_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_IGNORED_MEMBER = re.compile(r"(^|/)(__MACOSX/|\.|readme|licen[cs]e)|/$", re.IGNORECASE)

_Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Source:
    """A stream of byte blocks, of which `head` is the first. `iter_blocks` is one-shot unless `rereadable`."""

    name: str
    suffix: str
    head: bytes
    iter_blocks: Callable[[], Iterator[bytes]]
    rereadable: bool = True
    streaming: bool = False

    def read(self) -> bytes:
        return b"".join(enforce_size_limit(self.iter_blocks(), self.name))


class MultiFileArchiveError(InputError):
    """A zip archive does not have exactly one data file. `open_member` opens any of its `members`."""

    def __init__(self, name: str, members: list[str], open_member: Callable[[str], Source]) -> None:
        super().__init__(
            f"{name} is an archive of {format_list(members) or 'no data'}. Extract it, and name one file or directory."
        )
        self.members = members
        self.open_member = open_member


def open_source(source: str | Path, *, streaming: bool = False) -> Source:
    """Open a path, or standard input for "-". The size limit applies unless `streaming`."""
    if str(source) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file, or pipe one in.")
        return _open_pipe(sys.stdin.buffer, "stdin", streaming)
    path = Path(source)
    try:
        if not path.is_file():
            return _open_pipe(path.open("rb"), path.name, streaming)
        return _open_file(lambda: path.open("rb"), path.name, streaming)
    except FileNotFoundError:
        advice = "Download it first." if re.match(r"\w{2,}:/", str(source)) else "Check the path."
        raise InputError(f"There is no file {str(source)!r}. {advice}") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {str(source)!r}: {error.strerror}. Check the path and its permissions."
        ) from None


def _open_pipe(pipe: IO[bytes], name: str, streaming: bool) -> Source:
    head = pipe.read(BLOCK_BYTES)
    blocks = chain([head], iter(partial(pipe.read, BLOCK_BYTES), b""))
    if streaming and len(head) == BLOCK_BYTES and not _find_decompressor(head) and not head.startswith(ZIP_SIGNATURE):
        return Source(name, PurePath(name).suffix.lower(), head, lambda: blocks, rereadable=False, streaming=True)
    return _open_file(partial(io.BytesIO, b"".join(enforce_size_limit(blocks, name))), name, streaming)


def _open_file(opener: _Opener, name: str, streaming: bool, member: str | None = None) -> Source:
    with opener() as file:
        signature = file.read(8)
    decompress = _find_decompressor(signature)
    if member is None and signature.startswith(ZIP_SIGNATURE):
        member = _find_data_member(opener, name, streaming)

    def iter_blocks() -> Iterator[bytes]:
        try:
            with ExitStack() as stack:
                file = stack.enter_context(opener())
                if decompress:
                    file = stack.enter_context(decompress(file))
                elif member:
                    archive = stack.enter_context(zipfile.ZipFile(file))
                    file = stack.enter_context(archive.open(member))
                yield from iter(partial(file.read, BLOCK_BYTES), b"")
        except ARCHIVE_ERRORS as error:
            raise build_corruption_error(name, error) from None

    if not streaming:
        # The size is checked before any block is retained, so that rejection needs no memory.
        for _ in enforce_size_limit(iter_blocks(), name):
            pass
    suffix = PurePath(member or re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)).suffix.lower()
    return Source(name, suffix, next(iter_blocks(), b""), iter_blocks, streaming=streaming)


def _find_decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((decompress for signature, decompress in _DECOMPRESSORS.items() if re.match(signature, head)), None)


def _find_data_member(opener: _Opener, name: str, streaming: bool) -> str | None:
    """Return the only data file in a zip archive, or None if the archive is a workbook."""
    try:
        with opener() as file, zipfile.ZipFile(file) as archive:
            members = archive.namelist()
            total_bytes = sum(info.file_size for info in archive.infolist())
    except ARCHIVE_ERRORS as error:
        raise build_corruption_error(name, error) from None
    if _WORKBOOK_MEMBERS.intersection(members):
        return None
    data_members = [member for member in members if not _IGNORED_MEMBER.search(member)]
    if len(data_members) == 1:
        return data_members[0]
    if total_bytes > limits.MAX_FILE_BYTES:
        raise build_file_size_error(name)
    raise MultiFileArchiveError(name, data_members, partial(_open_file, opener, name, streaming))


def enforce_size_limit(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield `blocks`, and raise InputError once their total size exceeds `limits.MAX_FILE_BYTES`."""
    total_bytes = 0
    for block in blocks:
        total_bytes += len(block)
        if total_bytes > limits.MAX_FILE_BYTES:
            raise build_file_size_error(name)
        yield block


def build_corruption_error(name: str, error: BaseException) -> InputError:
    return InputError(f"{name} is damaged, truncated or encrypted ({str(error)[:200]!r}). Save or download it again.")
