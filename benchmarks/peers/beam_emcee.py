"""Samples the pooled beam-column posterior with emcee, for benchmarks/beam.cpp.

The model has the same 46 degrees of freedom as greyfit's full one. It is vectorised over walkers
and loads, and needs no eigensolver: the two lowest modes come from inverse iteration.

Arguments: a trial point (6), the features' sds (3), the features load by load (18), and the
walkers' starts (6 each). Prints the seconds, the least effective sample size, the log density at
the trial point, and the posterior means. A chain this short overstates its effective sample size,
which favours emcee.
"""

import sys
import time

try:
    import emcee  # type: ignore[import-untyped]
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    sys.exit(77)

Array = NDArray[np.float64]

STEPS = 2500
LOADS = np.array([337.0, 500, 1000, 1500, 2000, 2500])
LOWER = np.array([150, -0.06, 2, 0.004, 0, 0])
UPPER = np.array([350, 0, 3, 0.02, 3e-3, 24])
BENDING = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
GEOMETRIC = np.array([[36, 3, -36, 3], [3, 4, -3, -1], [-36, -3, 36, -3], [3, -1, -3, 4]])
INERTIA = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]])


class Column:
    """The matrices that do not depend on the parameters."""

    def __init__(self) -> None:
        elastic, per_load, self.patch, self.mass = np.zeros((4, 46, 46))
        area = np.pi * 4e-3**2
        for element in range(22):
            extension = element in (0, 21)
            h = 8.1e-3 if extension else 0.02
            scales = np.outer([1, h, 1, h], [1, h, 1, h])
            place = np.s_[2 * element : 2 * element + 4, 2 * element : 2 * element + 4]
            rigidity = 210e9 * 12e-3**4 / 12 if extension else 75.8e9 * area * 4e-6
            elastic[place] += rigidity * BENDING * scales / h**3
            line_mass = 7810 * 12e-3**2 if extension else 2790 * area
            self.mass[place] += line_mass * h / 420 * INERTIA * scales
            if not extension:
                per_load[place] -= GEOMETRIC * scales / (30 * h)
            if element in (10, 11):
                self.patch[place] += 0.04 * BENDING * scales / h**3
        elastic[[0, 2, 42, 44], [0, 2, 42, 44]] += [22e6, 30e6, 30e6, 22e6]
        per_load[[2, 42], [2, 42]] -= 1000
        self.stiffness = elastic + LOADS[:, None, None] * per_load
        self.force = np.zeros((46, 1))
        self.force[[0, 44]] = 1
        self.strain = np.zeros(46)
        self.strain[20:26] = 0.2 * np.array([150, 1, -300, 0, 150, -1])
        # One symmetric and one antisymmetric shape, so that each converges to its own mode.
        self.shapes = np.zeros((46, 2))
        self.shapes[2:44:2] = np.sin(np.outer(np.linspace(0, np.pi, 21), [1, 2]))

    def features(self, points: Array) -> Array:
        """The static gain, peak and first frequency, by point and load."""
        k_re, k_rg, beta, zeta, m_s, k_s = points.T[:, :, None]
        stiffness = self.stiffness + k_s[..., None, None] * self.patch
        stiffness[..., [3, 43], [3, 43]] += (k_re + LOADS * k_rg)[..., None]
        mass = np.tile(self.mass, (len(points), 1, 1, 1))
        mass[..., 22, 22] += m_s
        flexibility = np.linalg.inv(stiffness)
        momenta = mass @ self.shapes
        for _ in range(4):
            shapes = flexibility @ momenta
            energy = (shapes * momenta).sum(axis=-2)
            momenta = mass @ shapes
        first, second = np.moveaxis(np.sqrt(energy / (shapes * momenta).sum(axis=-2)), -1, 0)
        gap = second**2 - first**2
        by_mass = 2 * first * second * (zeta * second - 0.01 * first) / gap
        by_stiffness = 2 * (0.01 * second - zeta * first) / gap
        shift = (1j * first * by_mass - first**2) / (1 + 1j * first * by_stiffness)
        motion = np.linalg.solve(stiffness + shift[..., None, None] * mass, self.force[None, None])
        peak = np.abs(motion[..., 0] @ self.strain / (1 + 1j * first * by_stiffness))
        static = (flexibility @ self.force)[..., 0] @ self.strain
        return np.stack([beta * static, beta * peak, first], axis=-1)


def main() -> None:
    trial, sd, measured, starts = np.split(np.array(sys.argv[1:], dtype=float), [6, 9, 27])
    starts = starts.reshape(-1, 6)
    column = Column()

    def log_density(points: Array) -> Array:
        inside = ((points >= LOWER) & (points <= UPPER)).all(axis=1)
        density = np.full(len(points), -np.inf)
        scores = (column.features(points[inside]) - measured.reshape(6, 3)) / sd
        density[inside] = -0.5 * (scores**2).sum(axis=(1, 2))
        return density

    np.random.seed(1)
    sampler = emcee.EnsembleSampler(len(starts), 6, log_density, vectorize=True)
    begun = time.process_time()
    sampler.run_mcmc(starts, STEPS)
    seconds = time.process_time() - begun
    samples = STEPS * len(starts) / sampler.get_autocorr_time(tol=0).max()
    means = sampler.get_chain(flat=True).mean(axis=0)
    print(seconds, samples, log_density(trial[None])[0], *means)


if __name__ == "__main__":
    main()
