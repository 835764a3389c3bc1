"""Fits the paper's oscillator with solve_ivp and least_squares.

Takes a file with the columns time, first run and second run. Prints the seconds
that the fit took and its sum of squares.
"""

import math
import sys
import time

try:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.integrate import solve_ivp
    from scipy.optimize import approx_fprime, least_squares
except ImportError:
    sys.exit(77)


def simulate(times: NDArray[np.float64], parameters: list[float]) -> NDArray[np.float64]:
    c1, c2, frequency, cosine, sine = parameters

    def rate(t: float, state: NDArray[np.float64]) -> tuple[float, float]:
        q, v = state.tolist()
        forcing = cosine * math.cos(frequency * t) + sine * math.sin(frequency * t)
        return v, forcing - (c1 + c2 * abs(v)) * v - (40 + 10 * q * q) * q

    # Of LSODA, RK45 and DOP853, this was the fastest to reach the same cost as greyfit.
    span = (times[0], times[-1])
    solution = solve_ivp(rate, span, [0, 0], "LSODA", times, rtol=1e-7, atol=1e-9)
    return np.asarray(solution.y[0], dtype=np.float64)


def main() -> None:
    times, first, second = np.loadtxt(sys.argv[1], unpack=True)

    def residuals(values: NDArray[np.float64]) -> NDArray[np.float64]:
        p = values.tolist()
        return np.concatenate(
            [simulate(times, p[:5]) - first, simulate(times, p[:3] + p[5:]) - second]
        )

    # The default difference step is lost in the integrator's error, and the fit then fails.
    def jacobian(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(approx_fprime(values, residuals, 1e-4), dtype=np.float64)

    start = time.process_time()
    fit = least_squares(residuals, [3.5, 2.5, 4.005, 1.5, 0.1, 1.5, 0.1], jacobian, ftol=1e-6)
    print(time.process_time() - start, 2 * fit.cost)


main()
