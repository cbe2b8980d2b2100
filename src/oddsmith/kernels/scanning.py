"""From a file's bytes straight to hashed features, by the rules in `encoding/hashing.py`.

Only regular lines are read here. Any other gets a label of -1 and no features, and is left to the
general readers, which know every spelling and can name a fault.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.kernels.compiling import ordered_kernel
from oddsmith.kernels.text import (
    BAR,
    COLON,
    LINE_FEED,
    POINT,
    QUOTE,
    RETURN,
    ZERO,
    byte,
    crc,
    crc_step,
    float_bits,
    is_space,
    read_float,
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
    """The hashed columns in their order, then the label and the weight."""

    of_column: IntArray
    """Each of the file's columns' field, or -1."""
    kinds: IntArray
    keys: IntArray
    words: IntArray
    """Sorted keys of `name=cell`, for labels and other cells that are known by their spelling."""
    meanings: FloatArray
    markers: FloatArray
    """Numbers that mean "no value"."""
    keep_case: bool
    has_blank_words: bool
    largest_weight: float


@ordered_kernel
def _joined(first: int, second: int) -> int:
    return (np.int64(first) * 0x85EBCA6B + second) & 0xFFFFFFFF


@ordered_kernel
def _seed(key: int) -> int:
    """From the key of `name` to that of `name=`."""
    return crc_step(key ^ 0xFFFFFFFF, _EQUALS) ^ 0xFFFFFFFF


@ordered_kernel
def _number(key: int, number: float) -> tuple[float, int, bool]:
    """The slope's value, the octave's key, and whether that is set."""
    size = abs(number)
    log = (float_bits(1.0 + size) - (1023 << 52)) * 2.0**-52
    octave = (float_bits(number + 0.0) >> 52) & 0xFFF
    slope = np.copysign(log, number) if size > 1.0 else number
    return slope, _joined(key, octave), (size > 1.0) | (size < 1 / 16)


@ordered_kernel
def _meaning(key: int, words: IntArray, meanings: FloatArray) -> float:
    low, high = 0, len(words) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if words[middle] < key else (low, middle)
    return meanings[low] if words[low] == key else _UNKNOWN


@ordered_kernel
def _cell(at: int, stop: int, separator: int) -> tuple[int, int, int, int, bool]:
    """The cell's trimmed text, its separator, the line feeds within, and whether it is regular."""
    begin, feeds, is_regular = at, 0, True
    if byte(at) == QUOTE:
        end = at + 1
        while end < stop - 1 and (byte(end) != QUOTE or byte(end + 1) == QUOTE):
            is_regular &= byte(end) != QUOTE and byte(end) != LINE_FEED
            feeds += byte(end) == LINE_FEED
            end += 1 + (byte(end) == QUOTE)
        after = end + 1 + (end < stop - 2 and byte(end + 1) == RETURN)
        if after < stop and (byte(after) == separator or byte(after) == LINE_FEED):
            first, last = _trimmed(begin + 1, end)
            return first, last, after, feeds, is_regular
    # A quote that is not closed properly costs only its own line.
    while byte(at) != separator and byte(at) != LINE_FEED:
        is_regular &= byte(at) != QUOTE
        at += 1
    first, last = _trimmed(begin, at)
    return first, last, at, 0, is_regular


@ordered_kernel
def _trimmed(begin: int, end: int) -> tuple[int, int]:
    while begin < end and is_space(byte(begin)):
        begin += 1
    while begin < end and is_space(byte(end - 1)):
        end -= 1
    return begin, end


@ordered_kernel
def scan_delimited(text: Array, separator: int, fields: Fields, scan: Scan) -> int:
    """Return the number of rows. With no fields, it only finds where they are."""
    origin, n_columns = np.int64(text.ctypes.data), len(fields.of_column)
    offsets, lines, labels, weights, starts, keys, values, groups = scan
    of_column, kinds, field_keys, words, meanings, markers = fields[:6]
    # A category is read as its key. NaN is missing.
    read = np.ones(len(kinds))
    at, stop, row, line, entry = origin, origin + len(text), 0, 0, 0
    while at < stop:
        offsets[row], lines[row], starts[row] = at - origin, line, entry
        column, is_regular, is_last = 0, True, False
        while not is_last:
            begin, end, at, feeds, is_plain = _cell(at, stop, separator)
            is_last, at, line = byte(at) == LINE_FEED, at + 1, line + feeds
            field = of_column[column] if column < n_columns else -1
            column, is_regular = column + 1, is_regular & is_plain
            if field < 0:
                continue
            kind, seed, value = kinds[field], _seed(field_keys[field]), np.nan
            if kind == CATEGORY:
                end -= 2 * (end - begin > 1 and byte(end - 2) == POINT and byte(end - 1) == ZERO)
                key = crc(begin, end, seed, fields.keep_case)
                is_blank = fields.has_blank_words and np.isnan(_meaning(key, words, meanings))
                value = np.nan if begin == end or is_blank else key
            elif begin < end:
                value, reached = read_float(begin, kind == NUMBER)
                if kind == WORD or reached != end or np.isnan(value):
                    value = _meaning(crc(begin, end, seed, True), words, meanings)
                    is_regular &= value != _UNKNOWN
                elif len(markers) and _is_among(value, markers):
                    value = np.nan
            read[field] = value

        is_regular &= column == n_columns and read[-2] >= 0
        is_regular &= 0 <= read[-1] <= fields.largest_weight
        labels[row], weights[row] = read[-2] if is_regular else -1, read[-1]
        for field in range(len(kinds) - 2 if is_regular else 0):
            key, value = field_keys[field], read[field]
            # Writing first, and then stepping on or not, spares a branch that cannot be guessed.
            if kinds[field] == CATEGORY:
                keys[entry], values[entry] = np.int64(value if value == value else 0.0), 1.0
                groups[entry] = key
                entry += value == value
            else:
                slope, octave, is_set = _number(key, value)
                keys[entry], values[entry], groups[entry] = key, slope, key
                entry += abs(value) > 0
                keys[entry], values[entry], groups[entry] = octave, 1.0, key
                entry += is_set
        row, line = row + 1, line + 1
    offsets[row], lines[row], starts[row] = len(text), line, entry
    return row


@ordered_kernel
def _is_among(number: float, numbers: FloatArray) -> bool:
    return np.any(numbers == number)


@ordered_kernel
def _skip_spaces(at: int) -> int:
    while is_space(byte(at)):
        at += 1
    return at


@ordered_kernel
def _ends_word(character: int) -> bool:
    return is_space(character) | (character == BAR) | (character == LINE_FEED)


@ordered_kernel
def _word_end(at: int) -> int:
    while not _ends_word(byte(at)):
        at += 1
    return at


@ordered_kernel
def _pair(at: int, seed: int) -> tuple[int, float, int]:
    """The key, value and end of `name` or `name:value`. An irregular value is NaN."""
    state, value = seed ^ 0xFFFFFFFF, 1.0
    while not _ends_word(byte(at)) and byte(at) != COLON:
        state = crc_step(state, byte(at))
        at += 1
    if byte(at) == COLON:
        value, at = read_float(at + 1, True)
        value = value if _ends_word(byte(at)) else np.nan
    return state ^ 0xFFFFFFFF, value, at


@ordered_kernel
def _after_label(at: int) -> tuple[float, int]:
    """The importance, and the place after it and the tag, where a bar should be."""
    at, weight = _skip_spaces(at), 1.0
    end = _word_end(at)
    if byte(at) != _APOSTROPHE and is_space(byte(end)):
        weight, reached = read_float(at, True)
        at, weight = _skip_spaces(end), weight if reached == end else np.nan
    return weight, _skip_spaces(_word_end(at)) if byte(at) == _APOSTROPHE else _word_end(at)


@ordered_kernel
def scan_vw(text: Array, fields: Fields, scan: Scan) -> int:
    """As `scan_delimited`, for Vowpal Wabbit's format."""
    origin, label_seed = np.int64(text.ctypes.data), _seed(fields.keys[-2])
    offsets, lines, labels, weights, starts, keys, values, groups = scan
    at, stop, row, entry = origin, origin + len(text), 0, 0
    while at < stop:
        offsets[row], lines[row], starts[row] = at - origin, row, entry
        end = _word_end(at)
        label = _meaning(crc(at, end, label_seed, True), fields.words, fields.meanings)
        weight, at = _after_label(end)
        is_regular = is_space(byte(end)) and byte(at) == BAR and label != _UNKNOWN
        is_regular &= 0 <= weight <= fields.largest_weight
        group, scale = 0, 1.0
        while is_regular and byte(at) != LINE_FEED:
            if byte(at) == BAR:
                group, scale, at = _pair(at + 1, 0)
                is_regular = scale == scale
            else:
                is_regular = byte(at) != COLON
                key, value, at = _pair(at, _seed(group))
                value *= scale
                is_regular &= value == value
                slope, octave, is_set = _number(key, value) if value != 1.0 else (1.0, 0, False)
                keys[entry], values[entry], groups[entry] = key, slope, group
                entry += value != 0
                keys[entry], values[entry], groups[entry] = octave, 1.0, group
                entry += is_set & (value != 0)
            at = _skip_spaces(at)
        while byte(at) != LINE_FEED:
            at += 1
        labels[row], weights[row] = label if is_regular else -1, weight
        at, row, entry = at + 1, row + 1, entry if is_regular else starts[row]
    offsets[row], lines[row], starts[row] = len(text), row, entry
    return row


@ordered_kernel
def crossed_lengths(starts: IntArray, groups: IntArray, crosses: IntArray) -> IntArray:
    """Each row's number of features once the pairs of groups in `crosses` are added."""
    lengths = np.diff(starts)
    for row in range(len(lengths)):
        for cross in range(len(crosses)):
            firsts = seconds = 0
            for entry in range(starts[row], starts[row + 1]):
                firsts += groups[entry] == crosses[cross, 0]
                seconds += groups[entry] == crosses[cross, 1]
            lengths[row] += firsts * seconds
    return lengths


@ordered_kernel
def add_crosses(scan: Scan, crosses: IntArray, keys: IntArray, values: FloatArray) -> None:
    """Copy the rows whose label is known, each followed by its crosses."""
    starts, plain_keys, plain_values, groups = scan[4:]
    entry = 0
    for row in range(len(starts) - 1):
        begin, end = starts[row], starts[row + 1] if scan.labels[row] >= 0 else starts[row]
        for own in range(begin, end):
            keys[entry], values[entry] = plain_keys[own], plain_values[own]
            entry += 1
        for cross in range(len(crosses)):
            for first in range(begin, end):
                for second in range(begin, end if groups[first] == crosses[cross, 0] else begin):
                    if groups[second] == crosses[cross, 1]:
                        keys[entry] = _joined(plain_keys[first], plain_keys[second])
                        values[entry] = plain_values[first] * plain_values[second]
                        entry += 1


@ordered_kernel
def keys_to_slots(keys: IntArray, bits: int) -> None:
    for entry in range(len(keys)):
        keys[entry] = np.uint32(keys[entry] * 0x9E3779B1) >> np.uint32(32 - bits)
