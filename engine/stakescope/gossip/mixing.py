"""The weight matrices with which observers combine their neighbors' states."""

from dataclasses import dataclass, replace
from functools import cached_property

from stakescope.arrays import FloatArray, set_read_only
from stakescope.gossip.spectrum import SymmetricMatrix

_ROUNDING_TOLERANCE = 1e-12  # of an eigenvalue or a weight
_MAX_SECOND_EIGENVALUE = 1 - 1e-15  # λ₂ < 1 on a connected graph, even where it rounds to 1
_OSCILLATION_THRESHOLD = -0.9  # a smallest eigenvalue below this counts as near −1


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The extreme eigenvalues of a matrix whose largest eigenvalue is 1. Each is computed on first use."""

    matrix: SymmetricMatrix
    top_eigenvector: FloatArray

    @cached_property
    def min_eigenvalue(self) -> float:
        """λₙ, the smallest eigenvalue."""
        return self.matrix.compute_min_eigenvalue()

    @cached_property
    def second_eigenvalue(self) -> float:
        """λ₂, the second largest eigenvalue."""
        return min(self.matrix.compute_second_eigenvalue(self.top_eigenvector), _MAX_SECOND_EIGENVALUE)

    @property
    def needs_lazy_mixing(self) -> bool:
        """Whether λₙ is near −1 and the lazy matrix (I + A)/2 converges faster than A.

        On a path, λₙ is near −1 but λ₂ is equally near 1, so the lazy matrix would be slower.
        """
        return (
            self.min_eigenvalue < _OSCILLATION_THRESHOLD
            and -self.min_eigenvalue > (1 + self.second_eigenvalue) / 2
        )


@dataclass(frozen=True, eq=False)
class MixingMatrix:
    """A sparse weight matrix A on a graph."""

    weights: FloatArray
    """The off-diagonal entries, in the order of the graph's directed edges."""
    self_weights: FloatArray
    """The diagonal."""
    spectrum: Spectrum
    """The spectrum of the original matrix, before any call of `to_lazy`."""
    halving_count: int = 0
    """The number of times that `to_lazy` was applied to the original matrix."""
    is_lazy: bool = False
    """Whether the graph's `weight_mode` selected the lazy matrix."""

    def __post_init__(self) -> None:
        set_read_only(self.weights, self.self_weights)

    @property
    def is_oscillating(self) -> bool:
        """Whether −1 is an eigenvalue, so that part of the disagreement alternates and never decays."""
        if self.halving_count or self.self_weights.min() > _ROUNDING_TOLERANCE:
            return False  # a positive diagonal excludes −1, so no eigenvalue needs to be computed
        return self.spectrum.min_eigenvalue < _ROUNDING_TOLERANCE - 1

    @property
    def beta(self) -> float:
        """β = max(λ₂, |λₙ|), the factor by which disagreement decays in one round."""
        if self.halving_count:
            return 1 - (1 - self.spectrum.second_eigenvalue) * 0.5**self.halving_count
        if self.is_oscillating:
            return 1.0
        beta = max(self.spectrum.second_eigenvalue, -self.spectrum.min_eigenvalue)
        if beta > _ROUNDING_TOLERANCE:
            return beta
        return 0.0

    def to_lazy(self) -> MixingMatrix:
        """Return (I + A)/2, whose eigenvalues are all non-negative."""
        return replace(
            self,
            weights=self.weights / 2,
            self_weights=(1 + self.self_weights) / 2,
            halving_count=self.halving_count + 1,
        )
