"""Row-by-row NumPy work in blocks that stay in the cache, spread over the cores."""

from collections.abc import Callable

from oddsmith.rows.threads import chunks, over_ranges

_NUMBERS_PER_BLOCK = 32_768


def over_blocks[Result](work: Callable[[slice], Result], n_rows: int, width: int) -> list[Result]:
    """Call `work` on each block of rows, of `width` numbers each. Results are in row order."""
    blocks = list(chunks(0, n_rows, max(_NUMBERS_PER_BLOCK // width, 1)))
    parts = over_ranges(
        lambda begin, end: list(map(work, blocks[begin:end])), len(blocks), n_rows * width
    )
    return [result for part in parts for result in part]
