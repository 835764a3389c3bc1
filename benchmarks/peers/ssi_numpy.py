"""Covariance-driven stochastic subspace identification, with a stabilisation sweep. It reads rows of
doubles, and prints its best processor seconds, then each mode's frequency and damping ratio.

The correlations are matrix products, which go to BLAS. One SVD and one QR serve all the orders
(Doehler and Mevel's way to sweep them), and each mode is the median of its stable poles.
"""

import sys
import time
from typing import Any

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    sys.exit(77)

Array = NDArray[Any]
BLOCK_ROWS = 40  # The lags then span a period of the lowest mode.
ORDERS = range(2, 62, 2)


def observability(signals: Array) -> Array:
    samples = len(signals)
    lags = [signals[k:].T @ signals[: samples - k] / (samples - k) for k in range(1, 2 * BLOCK_ROWS)]
    hankel = np.block([[lags[i + j] for j in range(BLOCK_ROWS)] for i in range(BLOCK_ROWS)])
    left, values, _ = np.linalg.svd(hankel)
    return np.asarray(left[:, : ORDERS[-1]] * np.sqrt(values[: ORDERS[-1]]))


def stable_poles(basis: Array, channels: int, rate: float) -> Array:
    """Rows of frequency and damping ratio, for the poles that the order before had too."""
    q, r = np.linalg.qr(basis[:-channels])
    shifted = q.T @ basis[channels:]
    stable: list[Array] = []
    before = None
    for order in ORDERS:
        roots, vectors = np.linalg.eig(np.linalg.solve(r[:order, :order], shifted[:order, :order]))
        upper = roots.imag > 0
        poles = np.log(roots[upper].astype(complex)) * rate
        shapes = basis[:channels, :order] @ vectors[:, upper]
        shapes /= np.linalg.norm(shapes, axis=0)
        hz, damping = np.abs(poles) / (2 * np.pi), -poles.real / np.abs(poles)
        if before is not None:
            same = np.abs(hz[:, None] / before[0] - 1) < 0.01
            same &= np.abs(damping[:, None] / before[1] - 1) < 0.05
            same &= np.abs(shapes.conj().T @ before[2]) ** 2 > 0.98
            stable.append(np.c_[hz, damping][same.any(axis=1) & (damping > 0) & (damping < 0.1)])
        before = hz, damping, shapes
    return np.concatenate(stable)


def identify(signals: Array, rate: float) -> Array:
    poles = stable_poles(observability(signals - signals.mean(axis=0)), signals.shape[1], rate)
    poles = poles[np.argsort(poles[:, 0])]
    groups = np.split(poles, np.flatnonzero(np.diff(np.log(poles[:, 0])) > 0.01) + 1)
    return np.array([np.median(group, axis=0) for group in groups if len(group) > len(ORDERS) / 3])


def main(path: str, channels: int, rate: float) -> None:
    signals = np.fromfile(path).reshape(-1, channels)
    best = float("inf")
    for _ in range(2):
        start = time.process_time()
        modes = identify(signals, rate)
        best = min(best, time.process_time() - start)
    print(best, *modes.ravel())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
