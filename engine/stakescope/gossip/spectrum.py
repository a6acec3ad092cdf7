"""Extreme eigenvalues of a symmetric matrix on a graph's edges.

A small matrix goes to `numpy.linalg`. A large one goes to the first of these solvers that converges:

1. `eigsh` in regular mode, which is fast where the eigenvalue is well separated, as on a random graph.
2. `eigsh` in shift-invert mode, which separates the clustered eigenvalues of a path, a ring or a grid. It
   comes second because its LU factorization takes about a second on a random graph of 2,000 nodes.
3. `numpy.linalg` on the dense matrix.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, diags_array
lazy from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from stakescope.arrays import FloatArray, IntArray
from stakescope.runtime.progress import report_progress

_MAX_DENSE_SIZE = 500  # up to here the dense solver is faster than importing SciPy
_MAX_SPARSE_DENSITY = 0.1  # above this, dense products and the dense solver beat sparse ones and LU
_MIN_DENSE_EIGENGAP = 1e-6  # the error of a dense eigenvector is about 1e-16 over its eigengap
_MAX_RESTARTS = 30
_SHIFT_MARGIN = 1e-6  # keeps the shifted matrix nonsingular
_VALUE_TOLERANCE = 1e-12  # relative residual; the error of a separated eigenvalue is about its square
_VECTOR_TOLERANCE = 0.0  # machine precision
_PROGRESS_TASK = "finding eigenvalues"


@dataclass(frozen=True, eq=False)
class SymmetricMatrix:
    """A non-negative symmetric matrix with eigenvalues in [−1, 1].

    `offsets`, `targets` and `weights` are its off-diagonal entries in CSR format.
    """

    offsets: IntArray
    targets: IntArray
    weights: FloatArray
    diagonal: FloatArray

    def to_dense(self) -> FloatArray:
        matrix = np.diag(self.diagonal)
        rows = np.repeat(np.arange(len(self.diagonal)), np.diff(self.offsets))
        matrix[rows, self.targets] = self.weights
        return matrix

    @cached_property
    def eigenvalues(self) -> FloatArray:
        """All eigenvalues in ascending order, from the dense matrix."""
        report_progress(_PROGRESS_TASK)
        return np.asarray(np.linalg.eigvalsh(self.to_dense()))

    def compute_min_eigenvalue(self) -> float:
        """Return the smallest eigenvalue. The largest must be 1."""
        if self._should_use_iterative_solver():
            with suppress(ArpackError):
                return self._run_eigsh(self._operator, which="SA")[0]
            # Gershgorin's bound, for the similar matrix whose rows sum to 1.
            lower_bound = 2 * float(self.diagonal.min()) - 1
            if eigenpair := self._run_shift_invert(lower_bound - _SHIFT_MARGIN):
                return eigenpair[0]
        return float(self.eigenvalues[0])

    def compute_second_eigenvalue(self, top_eigenvector: FloatArray) -> float:
        """Return the second largest eigenvalue. The largest must be 1, with `top_eigenvector`."""
        if self._should_use_iterative_solver():
            matrix = self._operator
            unit_vector = top_eigenvector / np.linalg.norm(top_eigenvector)
            # Deflation moves the eigenvalue 1 to −1, so that no second one close to it is missed.
            deflated = LinearOperator(
                matrix.shape,
                matvec=lambda vector: matrix @ vector - 2 * (unit_vector @ vector) * unit_vector,
                dtype=float,
            )
            with suppress(ArpackError):
                return self._run_eigsh(deflated, which="LA")[0]
            if eigenpair := self._run_shift_invert(1 + _SHIFT_MARGIN, count=2):
                return eigenpair[0]
        return float(self.eigenvalues[-2])

    def compute_top_eigenpair(self) -> tuple[float, FloatArray]:
        """Return the largest eigenvalue and its non-negative unit eigenvector.

        On two equal clusters joined by a long path, the two largest eigenvalues are equal to rounding, and
        the dense solver returns any combination of their eigenvectors. An iteration from the all-ones vector
        keeps the graph's symmetry, as the true eigenvector does.
        """
        if not self._should_use_iterative_solver():
            value, vector, eigengap = self._compute_dense_top_eigenpair()
            if eigengap > _MIN_DENSE_EIGENGAP:
                return value, np.abs(vector)
        start_vector = np.ones(len(self.diagonal))
        eigenpair: tuple[float, FloatArray] | None
        try:
            eigenpair = self._run_eigsh(
                self._operator, tolerance=_VECTOR_TOLERANCE, which="LA", v0=start_vector
            )
        except ArpackError:
            eigenpair = self._run_shift_invert(1 + _SHIFT_MARGIN, start_vector=start_vector)
        if eigenpair is None:
            eigenpair = self._compute_dense_top_eigenpair()[:2]
        value, vector = eigenpair
        return value, np.abs(vector)

    def _compute_dense_top_eigenpair(self) -> tuple[float, FloatArray, float]:
        """Return the largest eigenvalue, its unit eigenvector, and its distance to the second largest."""
        report_progress(_PROGRESS_TASK)
        values, vectors = np.linalg.eigh(self.to_dense())
        return float(values[-1]), vectors[:, -1], float(values[-1] - values[-2])

    @property
    def _is_sparse(self) -> bool:
        return len(self.weights) <= _MAX_SPARSE_DENSITY * len(self.diagonal) ** 2

    @cached_property
    def _operator(self) -> Any:
        """The matrix in the format with the faster product: a SciPy CSR array or a NumPy array."""
        if not self._is_sparse:
            return self.to_dense()
        off_diagonal = csr_array((self.weights, self.targets.astype(np.int32), self.offsets.astype(np.int32)))
        return off_diagonal + diags_array(self.diagonal)

    def _should_use_iterative_solver(self) -> bool:
        are_eigenvalues_cached = "eigenvalues" in vars(self)  # where cached_property stores its value
        return len(self.diagonal) > _MAX_DENSE_SIZE and not are_eigenvalues_cached

    def _run_shift_invert(
        self, shift: float, count: int = 1, start_vector: FloatArray | None = None
    ) -> tuple[float, FloatArray] | None:
        """Return the smallest of the `count` eigenpairs nearest `shift`, or None to use the dense solver."""
        if not self._is_sparse:
            return None
        try:
            return self._run_eigsh(
                self._operator.tocsc(), count, _VECTOR_TOLERANCE, sigma=shift, v0=start_vector
            )
        except ArpackError:
            return None

    def _run_eigsh(
        self, operator: Any, count: int = 1, tolerance: float = _VALUE_TOLERANCE, **options: Any
    ) -> tuple[float, FloatArray]:
        """Return the smallest of the `count` eigenpairs that `options` select, or raise ArpackError.

        The seed of the default start vector is fixed, so that the result is reproducible.
        """
        report_progress(_PROGRESS_TASK)
        values, vectors = eigsh(operator, count, maxiter=_MAX_RESTARTS, tol=tolerance, rng=0, **options)
        index = np.argmin(values)
        return float(values[index]), vectors[:, index]
