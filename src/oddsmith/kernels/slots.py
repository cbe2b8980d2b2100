"""From a scan's keys to a model's slots: add the crosses, and then shorten each key."""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.kernels.compiling import ordered_kernel
from oddsmith.kernels.scanning import Scan, joined


@ordered_kernel
def count_crosses(starts: IntArray, groups: IntArray, crosses: IntArray, lengths: IntArray) -> None:
    """Add to each row's length the features that the pairs of groups in `crosses` make."""
    for row in range(len(lengths)):
        for cross in range(len(crosses)):
            firsts = seconds = 0
            for entry in range(starts[row], starts[row + 1]):
                firsts += groups[entry] == crosses[cross, 0]
                seconds += groups[entry] == crosses[cross, 1]
            lengths[row] += firsts * seconds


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
                        keys[entry] = joined(plain_keys[first], plain_keys[second])
                        values[entry] = plain_values[first] * plain_values[second]
                        entry += 1


@ordered_kernel
def keys_to_slots(keys: IntArray, bits: int) -> None:
    for entry in range(len(keys)):
        keys[entry] = np.uint32(keys[entry] * np.uint64(0x9E3779B1)) >> np.uint32(32 - bits)
