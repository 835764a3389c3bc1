"""The method of greyfit's ModalFit in NumPy. Prints its best processor seconds, then each mode's
frequency and damping ratio.

It has the same model, noise, vector fitting, variable projection, order search and stopping rules.
Its normal equations are matrix products of the weighted basis, which go to BLAS. It leaves out what
these data do not need: the tests for distortions, moving peaks and signs, and the error bars.
"""

import sys
import time
from dataclasses import dataclass
from typing import Any

try:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.signal import find_peaks, peak_widths
except ImportError:
    sys.exit(77)

Array = NDArray[Any]
POWERS = 5


def real_rows(values: Array) -> Array:
    """The real parts of the lines, then the imaginary parts, along the last axis."""
    return np.asarray(np.concatenate([values.real, values.imag], axis=-1))


def pole_terms(poles: Array, s: Array, power: int) -> Array:
    """A row for the real and for the imaginary part of each residue."""
    own = (1 / (s - poles[:, None])) ** power
    mirror = (1 / (s - poles.conj()[:, None])) ** power
    return np.asarray(np.stack([own + mirror, 1j * (own - mirror)], axis=1).reshape(-1, len(s)))


def inverse(normal: Array) -> Array:
    scales = 1 / np.sqrt(np.abs(np.diagonal(normal, axis1=-2, axis2=-1)) + 1e-300)
    outer = scales[..., :, None] * scales[..., None, :]
    return np.asarray(np.linalg.inv(normal * outer + 1e-12 * np.eye(normal.shape[-1])) * outer)


@dataclass
class Model:
    """Chi-squared near some poles, with each curve's coefficients projected out."""

    cost: float
    gradient: Array
    normal: Array
    coefficients: Array

    def gain(self, ridge: Array) -> float:
        return float(self.gradient @ inverse(self.normal + np.diag(ridge)) @ self.gradient)


def project(gram: Array, count: int) -> Model:
    """gram holds each curve's products among the basis, its slopes, and the curve itself."""
    size = POWERS + 2 * count
    reached = inverse(gram[:, :size, :size]) @ gram[:, :size, size:]
    rest = gram[:, size:, size:] - gram[:, size:, :size] @ reached
    coefficients = reached[:, :, -1]
    turn = np.zeros((len(gram), 2 * count, 2 * count))
    at = 2 * np.arange(count)
    turn[:, at, at] = turn[:, at + 1, at + 1] = coefficients[:, POWERS::2]
    turn[:, at, at + 1] = coefficients[:, POWERS + 1 :: 2]
    turn[:, at + 1, at] = -coefficients[:, POWERS + 1 :: 2]
    gradient = -(turn @ rest[:, :-1, -1:]).sum(axis=0)[:, 0]
    normal = (turn @ rest[:, :-1, :-1] @ turn.transpose(0, 2, 1)).sum(axis=0)
    return Model(float(rest[:, -1, -1].sum()), gradient, normal, coefficients)


def resemble(first: complex, second: complex, cosine: float) -> bool:
    return 4 * first.real * second.real > (cosine * abs(first + second.conjugate())) ** 2


def distinct(ranked: list[complex], most: int, cosine: float, tried: list[complex]) -> list[complex]:
    kept: list[complex] = []
    for pole in ranked:
        if len(kept) < most and not any(resemble(pole, one, cosine) for one in kept):
            if not any(resemble(pole, one, 0.8) for one in tried):
                kept.append(pole)
    return kept


class Search:
    def __init__(self, x: Array, curves: Array) -> None:
        self.x = x
        self.s = 1j * x
        self.curves = curves / np.median(np.abs(curves), axis=1, keepdims=True)
        self.rows = real_rows(self.curves)
        self.powers = self.s ** np.arange(-2, 3)[:, None]
        degrees, surprise = 2 * len(curves) + 2, np.log(100 * len(x))
        self.threshold = degrees + 2 * np.sqrt(degrees * surprise) + 2 * surprise
        self.poles: Array = np.zeros(0, complex)
        self.close = False
        self.residuals = np.zeros_like(self.curves)
        self.residuals[:, 1:-1] = -np.diff(self.curves, 2) / 3
        self.weights = self.weigh(0.03)

    def basis(self, poles: Array) -> Array:
        return np.concatenate([self.powers, pole_terms(poles, self.s, 1)])

    def is_mode(self, poles: Array) -> Array:
        size = np.abs(poles)
        return np.asarray((size >= self.x[0]) & (size <= 1) & (-poles.real < 0.35 * size))

    def weigh(self, least_share: float) -> Array:
        power = np.abs(self.curves - self.residuals) ** 2
        power += 0.01 * np.median(power, axis=1, keepdims=True)
        squares = np.abs(self.residuals) ** 2 / 2
        constant = np.median(squares, axis=1, keepdims=True)
        share = np.median(squares / power, axis=1, keepdims=True)
        share = np.minimum(share, (squares.sum(axis=1) / power.sum(axis=1))[:, None])
        for _ in range(6):
            weights = 1 / (constant + share * power)
            excess = np.minimum(squares * weights, 8) * weights
            constant *= (excess.sum(axis=1) / weights.sum(axis=1))[:, None]
            share *= ((excess * power).sum(axis=1) / (weights * power).sum(axis=1))[:, None]
        variance = constant + share * power
        rough = squares if self.close else np.abs(np.diff(self.residuals, prepend=0)) ** 2 / 4
        blocks = len(self.x) // 96
        ratios = (rough / variance)[:, : 96 * blocks].reshape(-1, blocks, 96)
        lines, middles = np.arange(len(self.x)), 96 * np.arange(blocks) + 48
        levels = [np.interp(lines, middles, one) for one in np.median(ratios, axis=2) / np.log(2)]
        variance = np.maximum(variance * np.array(levels), squares / 8 if self.close else variance)
        return np.asarray(1 / np.maximum(variance, least_share**2 * power))

    def gram(self, poles: Array) -> Array:
        shared = real_rows(np.concatenate([self.basis(poles), pole_terms(poles, self.s, 2)]))
        rows = np.empty((len(shared) + 1, shared.shape[1]))
        products = np.empty((len(self.curves), len(rows), len(rows)))
        for k, root in enumerate(np.tile(np.sqrt(self.weights), 2)):
            np.multiply(shared, root, out=rows[:-1])
            rows[-1] = self.rows[k] * root
            products[k] = rows @ rows.T
        return products

    def relocate(self, poles: Array) -> Array:
        basis = self.basis(poles)
        shared, size = real_rows(basis), len(basis)
        times = np.concatenate([basis[POWERS:], basis[2:3]])
        reduced = np.zeros((len(times), len(times)))
        for curve, root in zip(self.curves, np.sqrt(self.weights)):
            rows = np.concatenate([shared * np.tile(root, 2), real_rows(times * (curve * root))])
            gram = rows @ rows.T
            cross = gram[:size, size:]
            reduced += gram[size:, size:] - cross.T @ inverse(gram[:size, :size]) @ cross
        residues = -inverse(reduced[:-1, :-1]) @ reduced[:-1, -1]
        companion = np.kron(np.diag(poles.real), np.eye(2))
        companion += np.kron(np.diag(poles.imag), np.array([[0, 1], [-1, 0]]))
        companion[::2] -= 2 * residues
        zeros = np.linalg.eigvals(companion)
        zeros = zeros[zeros.imag > 0]
        return np.asarray(-np.abs(zeros.real) + 1j * zeros.imag)

    def refit(self, poles: Array, least_gain: float = 1, polish: bool = False) -> None:
        """Levenberg-Marquardt on the log half-widths and the places, then new weights."""
        free = np.repeat(self.is_mode(poles) if polish else np.ones(len(poles)), 2)
        model, damping = project(self.gram(poles), len(poles)), 0.0
        for _ in range(100 if polish else 12):
            chain = free * np.stack([poles.real, -poles.real], axis=1).ravel()
            normal = model.normal * np.outer(chain, chain) + np.eye(len(chain))
            gradient = chain * model.gradient
            if gradient @ inverse(normal) @ gradient < least_gain or damping > 1e3:
                break
            step = -inverse(normal + damping * np.diag(np.diag(normal))) @ gradient
            widths = np.clip(-poles.real * np.exp(np.minimum(step[::2], 10)), 1e-7, 2)
            moved = -widths + 1j * np.clip(poles.imag - poles.real * step[1::2], self.x[0] / 10, 4)
            trial = project(self.gram(moved), len(poles))
            if trial.cost < model.cost:
                poles, model, damping = moved, trial, damping / 10
            else:
                damping = max(10 * damping, 0.1)
        self.poles = poles
        self.residuals = self.curves - model.coefficients @ self.basis(poles)
        self.weights = self.weigh(1e-3)

    def prune(self) -> None:
        while True:
            count, gram = len(self.poles), self.gram(self.poles)
            ridge = self.threshold / np.repeat(self.poles.real, 2) ** 2
            whole = project(gram, count)
            evidence = np.empty(count)
            for m in range(count):
                own = 2 * m + np.arange(2)
                kept = np.delete(np.arange(gram.shape[1]), POWERS + np.r_[own, own + 2 * count])
                without = project(gram[:, kept][:, :, kept], count - 1)
                regained = without.gain(np.delete(ridge, own)) - whole.gain(ridge)
                evidence[m] = without.cost - whole.cost - max(regained, 0)
            weak = [self.poles[m] for m in np.argsort(evidence) if evidence[m] < self.threshold]
            if not weak:
                return
            dropped = np.array(distinct(weak, count, 0.3, []))
            modes = self.is_mode(dropped)
            self.refit(np.setdiff1d(self.poles, np.r_[dropped[modes], dropped[~modes][:1]]))

    def candidates(self) -> list[complex]:
        least = (2 * len(self.curves) + self.threshold) / 2
        sums, weights, step = self.weights * self.residuals, self.weights, 1
        found: list[tuple[float, complex]] = []
        while sums.shape[1] >= 2:
            sums, weights = sums[:, :-1] + sums[:, 1:], weights[:, :-1] + weights[:, 1:]
            gains = (np.abs(sums) ** 2 / weights).sum(axis=0)
            for cell in find_peaks(np.r_[0, gains, 0], height=least)[0] - 1:
                low, high = self.x[cell * step], self.x[(cell + 2) * step - 1]
                found.append((gains[cell], complex((low - high) / 2.8, (low + high) / 2)))
            sums, weights, step = sums[:, ::2], weights[:, ::2], 2 * step
        return [pole for _, pole in sorted(found, key=lambda one: -one[0])]

    def peaks(self) -> list[complex]:
        found: list[tuple[float, complex]] = []
        for level in np.log(np.abs(self.curves)):
            tops, about = find_peaks(level, prominence=np.log(2))
            widths = peak_widths(np.exp(level), tops, rel_height=0.3)[0] * (self.x[1] - self.x[0])
            found += zip(about["prominences"], -widths / 2 + 1j * self.x[tops])
        ranked = [pole for _, pole in sorted(found, key=lambda one: -one[0])]
        return distinct(ranked, len(ranked), 0.6, [])

    def run(self) -> Array:
        low, span = self.x[0], 1 - self.x[0]
        beyond = [complex(-span / 50, low + 1.2 * span), complex(-low / 50, 0.7 * low)]
        poles = np.array(self.peaks() + beyond)
        for _ in range(3):
            poles = self.relocate(poles)
        self.refit(poles)
        self.refit(self.poles)
        self.prune()
        tried: list[complex] = []
        idle, most = 0, self.is_mode(self.poles).sum()
        while idle < 3:
            wanted = max(3, len(self.poles) // 2 if idle == 0 else 0)
            added = distinct(self.candidates(), wanted, 0.4, tried)
            if not added:
                break
            tried += added
            self.refit(np.r_[added, self.poles])
            self.prune()
            modes = self.is_mode(self.poles).sum()
            idle, most = (0, modes) if modes > most else (idle + 1, most)
        self.close = True
        self.refit(self.poles)
        self.prune()
        self.refit(self.poles, 0.01, polish=True)
        return np.asarray(sorted(self.poles[self.is_mode(self.poles)], key=abs))


def main(path: str) -> None:
    table = np.loadtxt(path)
    hz, curves = table[:, 0], np.ascontiguousarray((table[:, 1::2] + 1j * table[:, 2::2]).T)
    best = float("inf")
    for _ in range(2):
        start = time.process_time()
        poles = Search(hz / hz[-1], curves).run()
        best = min(best, time.process_time() - start)
    print(best, *np.stack([np.abs(poles) * hz[-1], -poles.real / np.abs(poles)], axis=1).ravel())


if __name__ == "__main__":
    main(sys.argv[1])
