"""What run.py and each peer's module share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float32]

# As in peer.h.
SAXPY_FACTOR = 2.0
MANDELBROT_LIMIT = 256


@dataclass(frozen=True)
class Problem:
    workload: str
    n: int
    inputs: list[Array]
    output: Array  # not numbers yet

    @property
    def values(self) -> list[float]:
        """The kernel's arguments before its arrays."""
        others: dict[str, list[float]] = {
            "saxpy": [SAXPY_FACTOR],
            "black_scholes": [],
            "mandelbrot": [self.n, MANDELBROT_LIMIT],
        }
        return others.get(self.workload, [self.n])

    @property
    def grid(self) -> tuple[int, ...]:
        return (self.n, self.n) if self.workload in ("mandelbrot", "blur", "matmul") else (self.n,)


@dataclass(frozen=True)
class Prepared:
    """A problem in a peer's own memory."""

    run: Callable[[], object]  # returns when the work is done
    read: Callable[[], Array]
