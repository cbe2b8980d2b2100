"""Open a file or standard input, unpack it, tell its format and cut its text into blocks."""

import codecs
import errno
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from typing import IO

from oddsmith.errors import InputError, listing
from oddsmith.files import FilePath
from oddsmith.tables.options import FileOptions

BLOCK_BYTES = 2**23
LONGEST_LINE = 2**28
_START_BYTES = 4096
_BLOCK_LINES, _MOST_GROWTH = 1_000, 7
_PACKERS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\xfd7zXZ": "lzma",
    rb"\x28\xb5\x2f\xfd": "compression.zstd",
}
_FORMAT_OF_START = {
    rb"PAR1\x15": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "jsonl",
    rb"(\xef\xbb\xbf)?(#.*\n|\s|[-+.\d]+ *\r?\n)*+[-+.\d]+[ \t]+(qid|\d+):[-+.\de]+\s": "libsvm",
    rb"(\xef\xbb\xbf)?\s*([-+]?[.\d]+ +){1,3}([^\s|,;]* ?)\|[^\s|]* +[^\s|]": "vw",
}
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], "excel"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "libsvm"),
    ".vw": "vw",
}


@dataclass(frozen=True)
class Source:
    name: str
    format: str
    options: FileOptions
    start: bytes
    rest: IO[bytes]
    path: Path | None
    """Set only where a library can open the same bytes by itself."""
    is_live: bool = False
    """Whether to hand on what has arrived, and not wait for a whole block."""
    most_bytes: int = 2**30
    """What a budget of memory allows a block."""

    def whole(self) -> Path | bytes:
        return self.path or self.start + self.rest.read()

    def blocks(self, quoted: bool = False) -> Iterator[bytes]:
        """UTF-8 text in blocks of whole lines. With `quoted`, no block ends inside quotes."""
        pending = b""
        for chunk in self._chunks():
            end = _last_line_end(chunk, pending.count(b'"') if quoted else None)
            if end:
                yield b"".join([pending, memoryview(chunk)[:end]])
            pending = chunk[end:] if end else pending + chunk
            if len(pending) > LONGEST_LINE:
                raise InputError(f"{self.name} has a line of more than {LONGEST_LINE >> 20} MB.")
        if pending:
            yield pending + b"\n"

    def _chunks(self) -> Iterator[bytes]:
        first, others = self._live_chunks() if self.is_live else self._whole_chunks()
        if self.options.encoding in (None, "utf-8"):
            return chain([first.removeprefix(codecs.BOM_UTF8)], others)
        return map(str.encode, codecs.iterdecode(chain([first], others), self.options.encoding))

    def _live_chunks(self) -> tuple[bytes, Iterator[bytes]]:
        arrived = iter(lambda: self.rest.read1(BLOCK_BYTES), b"")  # type: ignore[attr-defined]
        first = bytearray(self.start)
        # The header is looked for in the first block, so that one needs some rows.
        while first.count(b"\n") < _BLOCK_LINES and len(first) < BLOCK_BYTES:
            if not (chunk := next(arrived, b"")):
                break
            first += chunk
        return bytes(first), arrived

    def _whole_chunks(self) -> tuple[bytes, Iterator[bytes]]:
        # A cell takes 16 bytes however short it is, so a block of short ones must be smaller.
        n_cells = sum(map(self.start.count, b",;\t| \n")) + 1
        most = int(self.most_bytes * min(len(self.start) / n_cells / 5, 1)) + 1
        size = min(BLOCK_BYTES, most)
        first = self.start + self.rest.read(size)
        # Each column of each block has a fixed cost, so long lines get larger blocks.
        growth = min(_BLOCK_LINES // (first.count(b"\n") + 1), _MOST_GROWTH, most // size - 1)
        first += self.rest.read(growth * size)
        return first, iter(lambda: self.rest.read((1 + growth) * size), b"")


def _last_line_end(chunk: bytes, earlier_quotes: int | None) -> int:
    last = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
    if earlier_quotes is None or not (earlier_quotes or b'"' in chunk):
        return last
    end, quotes = last, earlier_quotes + chunk.count(b'"', 0, last)
    for _ in range(10_000):
        if quotes % 2 == 0:
            return end
        previous = chunk.rfind(b"\n", 0, max(end - 1, 0)) + 1
        end, quotes = previous, quotes - chunk.count(b'"', previous, end)
        if end == 0:
            break
    # No cell has that many lines, so the odd quote is a mark for inches or the like.
    return last


@contextmanager
def opened(path: FilePath, options: FileOptions) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. Damage met in the block becomes an InputError."""
    piped = os.fspath(path) == "-"
    name = "standard input" if piped else os.fspath(path)
    with ExitStack() as stack:
        raw = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        try:
            stream = _unpacked(raw, name, stack)
            start = stream.read(_START_BYTES)
            if not start.strip():
                raise InputError(f"{name} is empty.")
            format = options.format or _format(name, start)
            options.check_apply_to(format, name)
            direct = stream is raw and not piped and Path(path).is_file()
            yield Source(name, format, options, start, stream, Path(path) if direct else None)
        except UnicodeError as error:
            raise _not_text(name, options, error) from None
        except (EOFError, zlib.error, LZMAError, ZstdError, zipfile.BadZipFile, OSError) as error:
            # A damaged zip file can send a seek to before its start.
            if getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise
            raise InputError(f"{name} is damaged or cut short: {error}") from None


def _unpacked(raw: IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    if name.lower().endswith(".zip"):
        try:
            archive = stack.enter_context(zipfile.ZipFile(raw))
            return stack.enter_context(archive.open(_only_member(archive, name)))
        except RuntimeError as error:  # A password, or a method such as Deflate64.
            raise InputError(f"{name} cannot be unpacked: {error}. Unzip it first.") from None
    magic = raw.peek(8) if isinstance(raw, io.BufferedReader) else b""
    for pattern, module in _PACKERS.items():
        if re.match(pattern, magic):
            return stack.enter_context(import_module(module).open(raw))
    return raw


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [each for each in archive.namelist() if not re.search("^__MACOSX|/$", each)]
    if len(members) != 1:
        raise InputError(f"{name} must hold one file, not {listing(members) or 'none'}.")
    return members[0]


def _format(name: str, start: bytes) -> str:
    for pattern, format in _FORMAT_OF_START.items():
        if re.match(pattern, start):
            return format
    return format_of_name(name)


def format_of_name(name: str) -> str:
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", name.lower())).suffix
    return _FORMAT_OF_SUFFIX.get(suffix, "csv")


def _not_text(name: str, options: FileOptions, error: UnicodeError) -> InputError:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" (near {repr(error.object[max(error.start - 15, 0) : error.end + 15])[1:]})"
    return InputError(
        f"{name} is not {(options.encoding or 'utf-8').upper()} text{near}. Name its encoding: "
        "files saved on Windows often need --encoding cp1252 or --encoding utf-16."
    )
