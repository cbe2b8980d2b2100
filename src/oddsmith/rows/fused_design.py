"""A design for large PyTorch tensors on a GPU, whose passes are Triton kernels."""

from functools import cache
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import torch
import triton

from oddsmith.arrays import FloatArray
from oddsmith.kernels.gpu_binary import binary_pass
from oddsmith.kernels.gpu_softmax import softmax_pulls, softmax_residuals
from oddsmith.rows.design import Evaluation, Targets
from oddsmith.rows.device_design import DeviceDesign
from oddsmith.rows.devices import to_host

# Past these, a tile no longer fits in registers, and the array path takes over.
WIDEST_BINARY, MOST_CLASSES = 8192, 128
BINARY = {"cells": 1024, "warps": 1, "programs": 4096}
SCORING = {"ROWS": 128, "COLUMNS": 32, "num_warps": 8, "num_stages": 3}
PULLING = {"ROWS": 32, "COLUMNS": 128, "num_warps": 8, "num_stages": 3}
PULLING_PROGRAMS = 1056


@cache
def can_compile(device: torch.device) -> bool:
    """Triton needs a card of Ampere's generation or later, and a C compiler for its launcher."""
    try:
        triton.runtime.driver.active.get_current_device()
    except (RuntimeError, CalledProcessError):
        return False
    return torch.version.cuda is not None and torch.cuda.get_device_capability(device) >= (8, 0)


class FusedDesign(DeviceDesign):
    def evaluate(self, coef: FloatArray, targets: Targets) -> Evaluation:
        with torch.cuda.device_of(self.matrix.numbers):
            if len(coef) == 1 and self.matrix.width <= WIDEST_BINARY:
                return self._binary(coef, targets)
            if 1 < len(coef) <= MOST_CLASSES and self.matrix.is_single:
                return self._softmax(coef, targets)
        return super().evaluate(coef, targets)

    def _binary(self, coef: FloatArray, targets: Targets) -> Evaluation:
        matrix, columns = self.matrix, triton.next_power_of_2(self.matrix.width)
        warps = max(BINARY["warps"], columns // 512)
        rows = min(max(BINARY["cells"] * warps // columns, 1), 32 * warps)
        n_programs = min(triton.cdiv(self.n_rows, rows), BINARY["programs"] // warps)
        scores = self._empty(1, self.n_rows, dtype=matrix.dtype)
        sums = self._empty(n_programs, matrix.width + 2, dtype=torch.float64)
        binary_pass[(n_programs,)](
            *self._storage(),
            *_arguments(targets),
            matrix.send(coef, matrix.dtype),
            scores,
            sums,
            WIDTH=matrix.width,
            ROWS=rows,
            COLUMNS=columns,
            num_warps=warps,
        )
        total = to_host(sums.sum(0))
        return Evaluation(float(total[-1]), total[None, :-1], scores)

    def _softmax(self, coef: FloatArray, targets: Targets) -> Evaluation:
        matrix, n_classes = self.matrix, len(coef)
        sizes = {"WIDTH": matrix.width, "CLASSES": max(triton.next_power_of_2(n_classes), 16)}
        n_tiles = triton.cdiv(self.n_rows, SCORING["ROWS"])
        padded = n_tiles * SCORING["ROWS"]
        scores, residuals = self._empty(n_classes, padded), self._empty(n_classes, padded)
        sums = self._empty(n_tiles, n_classes + 1, dtype=torch.float64)
        softmax_residuals[(n_tiles,)](
            *self._storage(),
            *_arguments(targets),
            *(matrix.send(part, torch.float32) for part in (coef[:, :-1], coef[:, -1])),
            *(scores, residuals, padded, sums, n_classes),
            **sizes | SCORING,
        )
        n_bands = triton.cdiv(matrix.width, PULLING["COLUMNS"])
        n_parts = min(n_tiles, triton.cdiv(PULLING_PROGRAMS, n_bands))
        pulls = self._empty(n_parts, n_classes, matrix.width)
        softmax_pulls[(n_bands, n_parts)](
            *self._storage(), residuals, padded, pulls, n_classes, **sizes | PULLING
        )
        slopes, total = to_host(pulls.sum(0, dtype=torch.float64)), to_host(sums.sum(0))
        gradient = np.column_stack([slopes, total[:-1]])
        return Evaluation(float(total[-1]), gradient, scores[:, : self.n_rows])

    def _storage(self) -> tuple[Any, ...]:
        return self.matrix.numbers, *self.matrix.numbers.stride(), self.n_rows, self._centre

    def _empty(self, *shape: int, dtype: torch.dtype = torch.float32) -> Any:
        return self.matrix.numbers.new_empty(shape, dtype=dtype)


def _arguments(targets: Any) -> list[torch.Tensor | None]:
    offset = None if targets.offset is None else targets.offset.T
    each = targets.labels, targets.weights, offset
    return [None if values is None else values.contiguous() for values in each]
