"""Blocks that Dask's workers keep. Each remembers how it was made, so a lost one is made again."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import numpy as np

from oddsmith.rows.blocks import Blocks, Tally, added
from oddsmith.rows.threads import single_threaded_blas, thread_limit

FAN_IN = 8


class DaskBlocks[Block](Blocks[Block]):
    overhead = 3e6
    room = 2**26

    def __init__(self, tasks: Sequence[Any], tally: Tally | None = None) -> None:
        """`tasks` are `dask.delayed` blocks. They run on whichever scheduler is current."""
        self._tasks, self.tally = dask.persist(*tasks), tally or Tally()

    def __len__(self) -> int:
        return len(self._tasks)

    def each[Result](self, work: Callable[[Block], Result]) -> list[Result]:
        return list(dask.compute(*self._mapped([work] * len(self)), optimize_graph=False))

    def total[Result](self, work: Callable[[Block], Result]) -> Result:
        sums, add = self._mapped([work] * len(self)), dask.delayed(added)
        while len(sums) > 1:
            sums = [add(*sums[first : first + FAN_IN]) for first in range(0, len(sums), FAN_IN)]
        return sums[0].compute(optimize_graph=False)

    def some[Result](self, works: Mapping[int, Callable[[Block], Result]]) -> list[Result]:
        run = dask.delayed(on_worker)
        return list(dask.compute(*(run(work, self._tasks[at]) for at, work in works.items())))

    def converted[Result](
        self, works: Sequence[Callable[[Block], Result] | None]
    ) -> Blocks[Result]:
        tasks, self._tasks = self._mapped(works), ()
        return DaskBlocks(tasks, self.tally)

    def _mapped(self, works: Sequence[Callable[[Block], Any] | None]) -> list[Any]:
        self.tally.passes += 1
        run = dask.delayed(on_worker)
        return [run(work, task) for work, task in zip(works, self._tasks, strict=True) if work]


def on_worker[Result](work: Callable[..., Result], *blocks: Any) -> Result:
    """Dask runs a task on each core already, so a task starts no threads."""
    with thread_limit(1), single_threaded_blas(), np.errstate(all="ignore"):
        return work(*blocks)
