"""Work on several columns at once."""

from collections.abc import Callable, Sequence

from oddsmith.rows.threads import over_ranges


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], n_rows: int
) -> list[Result]:
    """Text takes far longer than numbers, so the threads share one queue."""
    queue, results = enumerate(items), {}

    def drain(begin: int, end: int) -> None:
        for place, item in queue:
            results[place] = work(item)

    over_ranges(drain, len(items), n_rows * len(items))
    return [results[place] for place in range(len(items))]
