"""lorenz_casadi.py FILE SIGMA RHO BETA

Fits Lorenz's system to the columns t, x, y by multiple shooting with CasADi and IPOPT. Prints the
least processor seconds that a solve takes, then the parameters.

It takes one Runge-Kutta step to a sample, and the nodes start from the data. The time to build the
solver is left out. It gets the fastest of several spacings of the nodes that end at one minimum,
and of the exact and the Gauss-Newton Hessian. A solve that has long been beaten is cut off.
"""

import sys
import time
from typing import Any

try:
    import casadi as ca
    import numpy as np
except ImportError:
    sys.exit(77)


def runge_kutta_step(interval: float) -> Any:
    state, parameters = ca.SX.sym("state", 3), ca.SX.sym("parameters", 3)
    sigma, rho, beta = ca.vertsplit(parameters)

    def rate(at: Any) -> Any:
        x, y, z = ca.vertsplit(at)
        return ca.vertcat(sigma * (y - x), x * (rho - z) - y, x * y - beta * z)

    k1 = rate(state)
    k2 = rate(state + interval / 2 * k1)
    k3 = rate(state + interval / 2 * k2)
    k4 = rate(state + interval * k3)
    end = state + interval / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return ca.Function("step", [state, parameters], [end])


def solves(table: Any, start: list[float], spacing: int, limit: float) -> list[list[float]]:
    """The seconds and the parameters of each that succeeds, with a node every so many samples."""
    measured = table[:, 1:].T
    firsts = measured[:, ::spacing]
    count = firsts.shape[1]
    nodes, parameters = ca.MX.sym("nodes", 3, count), ca.MX.sym("parameters", 3)
    step = runge_kutta_step(table[1, 0] - table[0, 0]).map(count)
    weights = np.diag(1 / np.sqrt(np.mean(measured**2, axis=1)))
    states, misses = nodes, []
    for offset in range(spacing):
        readings = measured[:, offset::spacing]
        misses.append(ca.mtimes(weights, states[:2, : readings.shape[1]] - readings))
        states = step(states, parameters)
    ends, errors = states[:, :-1], ca.veccat(*misses)
    unknowns = ca.veccat(parameters, nodes)
    problem = {"x": unknowns, "f": ca.sumsqr(errors) / 2, "g": ca.vec(ends - nodes[:, 1:])}
    slopes, factor = ca.jacobian(errors, unknowns), ca.MX.sym("factor")
    gauss_newton = ca.Function(
        "hessian",
        [unknowns, ca.MX.sym("none", 0), factor, ca.MX.sym("multipliers", 3 * (count - 1))],
        [factor * ca.triu(ca.mtimes(slopes.T, slopes))],
    )
    hidden = np.full((1, count), start[1] - 1)  # Its value at the fixed points.
    guess = ca.veccat(ca.DM(start), ca.DM(np.vstack([firsts, hidden])))
    ipopt = {"print_level": 0, "sb": "yes", "max_cpu_time": limit}
    quiet = {"expand": True, "print_time": False, "show_eval_warnings": False, "ipopt": ipopt}
    results = []
    for options in (quiet, {**quiet, "hess_lag": gauss_newton}):
        solver = ca.nlpsol("solver", "ipopt", problem, options)
        for _ in range(3):
            before = time.process_time()
            solution = solver(x0=guess, lbg=0, ubg=0)
            seconds = time.process_time() - before
            if not solver.stats()["success"]:
                break
            results.append([seconds, *solution["x"].elements()[:3]])
    return results


def main() -> None:
    table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
    start = [float(word) for word in sys.argv[2:5]]
    results: list[list[float]] = []
    for spacing in (1, 2, 3, 5, 10):
        results += solves(table, start, spacing, 3 * min(results)[0] if results else 60)
    print(*min(result for result in results if np.allclose(result[1:], results[0][1:], 1e-3)))


if __name__ == "__main__":
    main()
