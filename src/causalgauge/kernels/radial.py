"""Kernels that depend on the distance d between two points (Mitrovic et al. 2018, footnote 5)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from causalgauge.data.errors import InputError
from causalgauge.numerics.arrays import Floats


@dataclass(frozen=True)
class Radial(ABC):
    """A kernel of d / scale."""

    scale: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"A kernel's {name} must be a positive number, not {value!r}.")

    def __call__(self, left: ArrayLike, right: ArrayLike) -> Floats:
        """Return the (m, n) Gram matrix of m and n numbers, or of (m, d) and (n, d) points."""
        a, b = (np.atleast_1d(np.asarray(side, dtype=float)) for side in (left, right))
        squared = np.zeros((len(a), len(b)))
        for u, v in zip(a.reshape(len(a), -1).T, b.reshape(len(b), -1).T, strict=True):
            squared += np.subtract.outer(u, v) ** 2
        return self._profile(squared / self.scale**2)

    @property
    def smooth(self) -> bool:
        """Whether the kernel has every derivative at d = 0."""
        return True

    @abstractmethod
    def _profile(self, squared: Floats) -> Floats:
        """Return the kernel at these values of (d / scale)^2."""


@dataclass(frozen=True)
class RBF(Radial):
    """exp(-d^2 / (2 scale^2))."""

    def _profile(self, squared: Floats) -> Floats:
        return np.exp(-squared / 2)


@dataclass(frozen=True)
class RationalQuadratic(Radial):
    """1 / (1 + d^2 / scale^2)."""

    def _profile(self, squared: Floats) -> Floats:
        return 1 / (1 + squared)


@dataclass(frozen=True)
class Log(Radial):
    """-log(1 + (d / scale)^power), which is not positive definite."""

    power: float = 2.0

    @property
    def smooth(self) -> bool:
        return self.power % 2 == 0

    def _profile(self, squared: Floats) -> Floats:
        return -np.log1p(squared ** (self.power / 2))
