"""From a file's bytes straight to hashed features, by the rules in `encoding/hashing.py`.

Only regular lines are read here. Any other gets a label of -1 and no features, and is left to the
general readers, which know every spelling and can name a fault.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.kernels.compiling import ordered_kernel
from oddsmith.kernels.text import (
    BAR,
    COLON,
    LINE_FEED,
    PADDING,
    POINT,
    QUOTE,
    RETURN,
    SPACE,
    TAB,
    ZERO,
    byte,
    crc,
    crc_of_word,
    find,
    float_bits,
    inlined_kernel,
    is_space,
    matches,
    read_number,
)

CATEGORY, NUMBER, WHOLE_NUMBER, WORD = range(4)
_EQUALS, _APOSTROPHE = b"='"
_UNKNOWN = np.inf


class Scan(NamedTuple):
    """Room for a block's rows. Row i is `offsets[i] : offsets[i + 1]`, after `lines[i]` lines."""

    offsets: IntArray
    lines: IntArray
    labels: IntArray
    weights: FloatArray
    starts: IntArray
    keys: IntArray
    values: FloatArray
    groups: IntArray
    """The key of each feature's column or namespace."""


class Fields(NamedTuple):
    """The hashed columns in their order, then the label, and the weight if there is one."""

    columns: IntArray
    """Where each is among the file's `n_columns`."""
    kinds: IntArray
    keys: IntArray
    words: IntArray
    """Sorted keys of `name=cell`, for labels and other cells that are known by their spelling."""
    meanings: FloatArray
    markers: FloatArray
    """Numbers that mean "no value"."""
    n_columns: int
    n_hashed: int
    keep_case: bool
    has_blank_words: bool
    largest_weight: float


@ordered_kernel
def count_lines(text: Array) -> int:
    count = 0
    for at in range(len(text)):
        count += text[at] == LINE_FEED
    return count


@inlined_kernel
def joined(first: int, second: int) -> Any:
    return np.uint32(np.uint64(first) * np.uint64(0x85EBCA6B) + np.uint64(second))


@inlined_kernel
def _seed(key: int) -> int:
    """From the key of `name` to that of `name=`."""
    return crc_of_word(_EQUALS, 1, key)


@inlined_kernel
def _number(key: int, number: float) -> tuple[float, int, bool]:
    """The slope's value, the octave's key, and whether that is set."""
    size = abs(number)
    log = (float_bits(1.0 + size) - (1023 << 52)) * 2.0**-52
    octave = (float_bits(number + 0.0) >> 52) & 0xFFF
    slope = np.copysign(log, number) if size > 1.0 else number
    return slope, joined(key, octave), (size > 1.0) | (size < 1 / 16)


@inlined_kernel
def _meaning(key: int, words: IntArray, meanings: FloatArray) -> float:
    low, high = 0, len(words) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if words[middle] < key else (low, middle)
    return meanings[low] if words[low] == key else _UNKNOWN


@ordered_kernel
def _quoted_cell(begin: int, stop: int, separator: int) -> tuple[int, int, int, bool]:
    """The closing quote, the separator, the line feeds within, and whether the cell is regular."""
    end, feeds, is_regular = begin + 1, 0, True
    if byte(begin) == QUOTE:
        while end < stop - 1 and (byte(end) != QUOTE or byte(end + 1) == QUOTE):
            is_regular &= byte(end) != QUOTE and byte(end) != LINE_FEED
            feeds += byte(end) == LINE_FEED
            end += 1 + (byte(end) == QUOTE)
        after = end + 1 + (byte(end + 1) == RETURN)
        if after < stop and (byte(after) == separator or byte(after) == LINE_FEED):
            return end, after, feeds, is_regular
    # A quote that is not closed properly costs only its own line.
    return begin + 1, find(begin, (separator, LINE_FEED)), 0, False


@inlined_kernel
def _trimmed(begin: int, end: int) -> tuple[int, int]:
    if min(byte(begin), byte(end - 1)) <= SPACE:
        while begin < end and is_space(byte(begin)):
            begin += 1
        while begin < end and is_space(byte(end - 1)):
            end -= 1
    return begin, end


@inlined_kernel
def _split(at: int, stop: int, separator: int, cells: IntArray) -> tuple[int, int, bool]:
    """Note where a row's cells are. Return its end, its number of lines, and if it is regular."""
    column, n_lines, is_regular, spare = np.uint64(0), 1, True, np.uint64(len(cells) - 1)
    # One look finds the ends of several cells.
    window, ends = at - PADDING, 0
    while True:
        while not ends:
            window += PADDING
            ends = matches(window, (separator, LINE_FEED, QUOTE))
        after, ends = window + trailing_zeros(ends), ends & (ends - 1)
        own = min(column, spare)
        cells[own, 0], cells[own, 1] = at, after
        if byte(after) == QUOTE:
            end, after, feeds, is_plain = _quoted_cell(at, stop, separator)
            cells[own, 0], cells[own, 1] = at + 1, end
            n_lines, is_regular = n_lines + feeds, is_regular & is_plain
            window, ends = after + 1 - PADDING, 0
        at, column = after + 1, column + np.uint64(1)
        if byte(after) == LINE_FEED:
            return at, n_lines, is_regular and column == spare


@inlined_kernel
def _value(begin: int, end: int, kind: int, key: int, fields: Fields) -> float:
    """NaN if it is missing."""
    value, is_plain = read_number(begin, end, kind == NUMBER)
    if not is_plain or (kind == WORD and begin < end):
        return _meaning(crc(begin, end, _seed(key), True), fields.words, fields.meanings)
    for marker in range(len(fields.markers)):
        if value == fields.markers[marker]:
            return np.nan
    return value


@ordered_kernel
def scan_delimited(text: Array, separator: int, fields: Fields, scan: Scan) -> int:
    """Return the number of rows."""
    offsets, lines, labels, weights, starts, keys, values, groups = scan
    columns, kinds, field_keys = fields[:3]
    cells, seeds = np.zeros((fields.n_columns + 1, 2), np.int64), np.empty_like(field_keys)
    for field in range(len(seeds)):
        seeds[field] = _seed(field_keys[field])
    origin = np.int64(text.ctypes.data)
    at, stop, row, starts[0], lines[0], offsets[0] = origin, origin + len(text), 0, 0, 0, 0
    while at < stop:
        at, n_lines, is_regular = _split(at, stop, separator, cells)
        entry, label, weight = np.uint64(starts[row]), np.nan, 1.0
        for field in range(len(kinds) if is_regular else 0):
            kind, key, column = kinds[field], field_keys[field], np.uint64(columns[field])
            begin, end = _trimmed(cells[column, 0], cells[column, 1])
            # Writing first, and then stepping on or not, spares a branch that cannot be guessed.
            if kind == CATEGORY:
                if byte(end - 2) == POINT and byte(end - 1) == ZERO and end - begin > 1:
                    end -= 2
                hashed = crc(begin, end, seeds[field], fields.keep_case)
                if fields.has_blank_words and np.isnan(
                    _meaning(hashed, fields.words, fields.meanings)
                ):
                    continue
                keys[entry], values[entry], groups[entry] = hashed, 1.0, key
                entry += np.uint64(begin < end)
                continue
            value = _value(begin, end, kind, key, fields)
            is_regular &= value != _UNKNOWN
            if field >= fields.n_hashed:
                label, weight = (value, weight) if field == fields.n_hashed else (label, value)
                continue
            slope, octave, is_set = _number(key, value)
            keys[entry], values[entry], groups[entry] = key, slope, key
            entry += np.uint64(abs(value) > 0)
            keys[entry], values[entry], groups[entry] = octave, 1.0, key
            entry += np.uint64(is_set)
        is_regular &= label >= 0 and 0 <= weight <= fields.largest_weight
        labels[row], weights[row] = label if is_regular else -1, weight
        starts[row + 1] = np.int64(entry) if is_regular else starts[row]
        offsets[row + 1], lines[row + 1], row = at - origin, lines[row] + n_lines, row + 1
    return row


@inlined_kernel
def _skip_spaces(at: int) -> int:
    while is_space(byte(at)):
        at += 1
    return at


@inlined_kernel
def _word_end(at: int) -> int:
    return find(at, (SPACE, TAB, RETURN, LINE_FEED, BAR))


@inlined_kernel
def _pair(begin: int, seed: int) -> tuple[int, float, int]:
    """The key, value and end of `name` or `name:value`. An irregular value is NaN."""
    colon = find(begin, (SPACE, TAB, RETURN, LINE_FEED, BAR, COLON))
    key = crc(begin, colon, seed, True)
    if byte(colon) != COLON:
        return key, 1.0, colon
    end = _word_end(colon + 1)
    value, is_plain = read_number(colon + 1, end, True)
    return key, value if is_plain else np.nan, end


@inlined_kernel
def _after_label(at: int) -> tuple[float, int]:
    """The importance, and the place after it and the tag, where a bar should be."""
    at, weight = _skip_spaces(at), 1.0
    end = _word_end(at)
    if byte(at) != _APOSTROPHE and is_space(byte(end)):
        weight, is_plain = read_number(at, end, True)
        at, weight = _skip_spaces(end), weight if is_plain else np.nan
    return weight, _skip_spaces(_word_end(at)) if byte(at) == _APOSTROPHE else _word_end(at)


@ordered_kernel
def scan_vw(text: Array, fields: Fields, scan: Scan) -> int:
    """As `scan_delimited`, for Vowpal Wabbit's format."""
    origin, label_seed = np.int64(text.ctypes.data), _seed(fields.keys[0])
    offsets, lines, labels, weights, starts, keys, values, groups = scan
    at, stop, row, starts[0], lines[0], offsets[0] = origin, origin + len(text), 0, 0, 0, 0
    while at < stop:
        entry = np.uint64(starts[row])
        end = _word_end(at)
        label = _meaning(crc(at, end, label_seed, True), fields.words, fields.meanings)
        weight, at = _after_label(end)
        is_regular = is_space(byte(end)) and byte(at) == BAR and label != _UNKNOWN
        is_regular &= 0 <= weight <= fields.largest_weight
        group, seed, scale = 0, 0, 1.0
        while is_regular and byte(at) != LINE_FEED:
            if byte(at) == BAR:
                group, scale, at = _pair(at + 1, 0)
                is_regular, seed = scale == scale, _seed(group)
            else:
                is_regular = byte(at) != COLON
                key, value, at = _pair(at, seed)
                value *= scale
                is_regular &= value == value
                slope, octave, is_set = _number(key, value) if value != 1.0 else (1.0, 0, False)
                keys[entry], values[entry], groups[entry] = key, slope, group
                entry += np.uint64(value != 0)
                keys[entry], values[entry], groups[entry] = octave, 1.0, group
                entry += np.uint64(is_set & (value != 0))
            at = _skip_spaces(at)
        at = find(at, (LINE_FEED,))
        labels[row], weights[row] = label if is_regular else -1, weight
        starts[row + 1] = np.int64(entry) if is_regular else starts[row]
        at, row = at + 1, row + 1
        offsets[row], lines[row] = at - origin, row
    return row
