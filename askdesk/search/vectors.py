"""The vectors of a snapshot, and finding the nearest without reading them all.

Each vector also has a sketch of one bit a dimension. Comparing sketches takes a tenth of the time and gives a
shortlist, which the vectors themselves then put in order.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from askdesk.models.embeddings import Vectors

SHORTLIST = 2000
_BLOCK = 10_000


class VectorFile:
    """Mapped, not read. A chunk that has no vector yet has zeros."""

    def __init__(self, path: Path, size: int, dimensions: int) -> None:
        self.dimensions = dimensions
        self.all: Vectors = _mapped(path, size, dimensions)
        self._centre: Vectors = np.load(path.with_name("centre.npy"))
        self._sketches: NDArray[np.uint64] = np.load(path.with_name("sketches.npy"))

    def nearest(self, vector: Vectors, hidden: NDArray[np.bool_], count: int) -> list[int]:
        """The rows, in no order."""
        most, wanted = max(SHORTLIST, count), ~hidden
        rows = np.flatnonzero(self._shortlist(vector, wanted, most) if len(wanted) > most else wanted)
        if len(rows) > count:
            rows = rows[np.argpartition(-self.cosines(vector, rows), count)[:count]]
        nearest: list[int] = rows.tolist()
        return nearest

    def _shortlist(self, vector: Vectors, wanted: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
        distances = np.zeros(len(self.all), np.uint16)
        for bits, own in zip(self._sketches, _sketch(vector - self._centre), strict=True):
            distances += np.bitwise_count(bits ^ own)
        within = np.cumsum(np.bincount(distances[wanted]))
        return wanted & (distances <= int(np.searchsorted(within, count)))

    def cosines(self, vector: Vectors, rows: Sequence[int] | NDArray[np.intp]) -> Vectors:
        # Not `@`, whose threads keep other cores spinning long after so small a job.
        cosines: Vectors = np.einsum("ij,j->i", self.all.take(np.asarray(rows, np.intp), axis=0), vector)
        return cosines


def write_sketches(path: Path, size: int, dimensions: int) -> None:
    vectors = _mapped(path, size, dimensions)
    centre = vectors.mean(axis=0)  # Around it, each bit parts the chunks about evenly.
    sketches = np.concatenate([_sketch(vectors[start : start + _BLOCK] - centre) for start in range(0, size, _BLOCK)])
    np.save(path.with_name("centre.npy"), centre)
    np.save(path.with_name("sketches.npy"), np.ascontiguousarray(sketches.T))


def _mapped(path: Path, size: int, dimensions: int) -> Vectors:
    return np.asarray(np.memmap(path, np.float32, "r", shape=(size, dimensions)))


def _sketch(vectors: Vectors) -> NDArray[np.uint64]:
    padding = [(0, 0)] * (vectors.ndim - 1) + [(0, -vectors.shape[-1] % 64)]
    return np.packbits(np.pad(vectors > 0, padding), axis=-1).view(np.uint64)
