"""Cheap lower bounds on distances, to rule out most pairs, and exact distances for the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from sopd.base.parallel import on_cores
from sopd.base.records import Floats, Ints

_ROUNDING = float(np.finfo(np.float32).eps)
_NEGLIGIBLE_VARIANCE = 1e-5
"""The share of the points' variance that a sketch may leave out."""
_MAX_PASSING_SHARE = 0.05
"""If more than this share of a tile's pairs pass, its bounds are recomputed in float64."""
_CACHE_SIZE = 2**17
"""About how many float64 numbers fit in a core's cache."""


class Device:
    """Where matrix products run. This class uses NumPy, and a subclass may use a GPU."""

    tile = 512, 1024
    """The rows and columns of one matrix product."""
    threads: int | None = None

    @property
    def library(self) -> ModuleType:
        return np

    def put(self, array: np.ndarray) -> Any:
        """Move a NumPy array to the device."""
        return array

    def get(self, array: Any) -> np.ndarray:
        """Return an array on the device as a NumPy array."""
        return np.asarray(array)


@dataclass(frozen=True, eq=False)
class _Frame:
    """Centres points, scales them to about 1, and projects them onto their principal axes.

    Rounding error grows with a vector's length, and large values overflow float32.
    """

    centre: Floats
    scale: float
    axes: Floats | None

    @classmethod
    def around(cls, points: Floats) -> _Frame:
        centre = np.median(points[:: len(points) // 64 + 1].astype(float), axis=0)
        scale = float(max(points.max(), -points.min())) or 1.0
        count, dimensions = points.shape
        if count < 2 * dimensions:
            return cls(centre, scale, None)
        # A wide final linear layer's output spans few dimensions: 129 of 512 for ResNetSE34L.
        sample = points[:: max(1, count // (4 * dimensions))] - centre
        variances, axes = np.linalg.eigh(sample.T @ sample)
        axes = axes[:, np.cumsum(variances) >= _NEGLIGIBLE_VARIANCE * variances.sum()]
        return cls(centre, scale, axes if axes.shape[1] < 0.9 * dimensions else None)

    @property
    def width(self) -> int:
        return (len(self.centre) if self.axes is None else self.axes.shape[1]) + 3

    def project(self, points: Floats) -> Floats:
        """Return a float32 row for each point: (coordinates, residual norm, 1, squared norm)."""
        # Clipping can only move an outlier nearer to the rest, so lower bounds stay valid.
        scaled = ((points - self.centre) / self.scale).clip(-1e6, 1e6)
        projected = scaled if self.axes is None else scaled @ self.axes
        squares = np.vecdot(scaled, scaled)
        residual = np.sqrt((squares - np.vecdot(projected, projected)).clip(min=0))
        # Subtract the largest rounding error that a float32 product of such rows can have.
        shortened = squares * (1 - (projected.shape[1] + 12) * _ROUNDING) - 1e-30
        return np.concatenate(
            [projected, np.column_stack([residual, np.ones(len(points)), shortened])], 1, dtype="f4"
        )


@dataclass(frozen=True, eq=False)
class Sketch:
    """Points, with a float32 copy projected onto their subspace. Indexing selects rows.

    One matrix product of two sketches gives a lower bound on every squared distance between them.
    The bounds hold despite rounding.
    """

    points: Floats
    rows: Ints
    """The indices into `points` of the rows that this sketch holds."""
    device: Device
    _frame: _Frame
    _projected: Any

    @classmethod
    def of(cls, points: Floats, device: Device | None = None) -> Sketch:
        return cls._in_frame(_Frame.around(points), points, device or Device())

    def beside(self, points: Floats) -> Sketch:
        """Return a sketch of other points in the same coordinates, so the two can be compared."""
        return self._in_frame(self._frame, points, self.device)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Ints) -> Sketch:
        return replace(self, rows=self.rows[rows], _projected=self._projected[rows])

    def limits(self, distances: Floats) -> Any:
        """Convert distances to thresholds that can be compared with the squared lower bounds.

        The result is on the device.
        """
        squares = np.square((distances / self._frame.scale).clip(max=1e18)) * (1 + _ROUNDING)
        return self.device.put(squares.astype(np.float32))

    def shortlist(self, other: Sketch, limits: Callable[[Any], Any]) -> tuple[Ints, Ints, Floats]:
        """Return the pairs of rows whose squared lower bound is within its threshold.

        `limits` takes the matrix of squared lower bounds and returns the thresholds. The results
        are each pair's row in this sketch, its row in `other`, and a lower bound on its distance.
        """
        lower_bounds = self._left_factor @ other._projected.T
        passed = self._passing(lower_bounds, limits)
        if len(passed) > max(
            _MAX_PASSING_SHARE * len(self) * len(other), 4 * (len(self) + len(other))
        ):
            lower_bounds = self.device.put(self._precise_lower_bounds(other))
            passed = self._passing(lower_bounds, limits)
        squares = self.device.get(lower_bounds.ravel()[passed]).clip(min=0)
        here, there = np.divmod(self.device.get(passed), len(other))
        return here, there, np.sqrt(squares, dtype=float) * self._frame.scale

    def distances(self, here: Ints, other: Sketch, there: Ints) -> Floats:
        """Return the Euclidean distance of each pair of rows.

        It is computed in float64, and does not depend on how the pairs are batched.
        """
        found = np.empty(len(here))
        for pairs in slices(len(here), _CACHE_SIZE // self.points.shape[1] + 1):
            differences = self.points[self.rows[here[pairs]]].astype(float)
            differences -= other.points[other.rows[there[pairs]]]
            found[pairs] = np.einsum("ij,ij->i", differences, differences)
        return np.sqrt(found)

    @classmethod
    def _in_frame(cls, frame: _Frame, points: Floats, device: Device) -> Sketch:
        projection = np.empty((len(points), frame.width), np.float32)

        def fill(rows: slice) -> None:
            projection[rows] = frame.project(points[rows])

        blocks = slices(len(points), _CACHE_SIZE // points.shape[1] + 1)
        list(on_cores(fill, blocks, threads=None if len(blocks) > 8 else 1))
        return cls(points, np.arange(len(points)), device, frame, device.put(projection))

    @cached_property
    def _left_factor(self) -> Any:
        """Rows (-2x, |x|², 1), whose dot product with a row (y, 1, |y|²) is |x - y|²."""
        parts = [-2 * self._projected[:, :-2], self._projected[:, -1:], self._projected[:, -2:-1]]
        return self.device.library.hstack(parts)

    def _passing(self, lower_bounds: Any, limits: Callable[[Any], Any]) -> Any:
        """Return the flat indices of the lower bounds that are within their thresholds."""
        return self.device.library.where((lower_bounds <= limits(lower_bounds)).ravel())[0]

    def _precise_lower_bounds(self, other: Sketch) -> Floats:
        """Return tighter lower bounds, computed in float64, for points that nearly coincide."""
        origin = self.points[self.rows[0]].astype(float)
        a, b = ((each.points[each.rows] - origin) / self._frame.scale for each in (self, other))
        squares = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
        lower_bounds = squares * (1 - 1e-15 * (len(origin) + 4)) - 2 * a @ b.T
        return np.asarray(lower_bounds.clip(max=1e30) * (1 - _ROUNDING) - 1e-30, np.float32)


def slices(count: int, step: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + step, count)) for first in range(start, count, step)]
