"""Writes welch.json: SciPy's spectra of two signals that tests/signal/frf_test.cpp also makes.

    python3 tests/reference/welch.py > tests/reference/welch.json
"""

import json

import numpy as np
import scipy
from scipy import signal

RATE_HZ = 250.0
# Window, segment length, overlapping samples, and whether the mean is removed.
CASES = [
    ("hann", 32, 16, True),
    ("hamming", 37, 9, True),
    ("boxcar", 30, 0, False),
    ("blackman", 24, 18, False),
    ("flattop", 25, 12, True),
]


def main() -> None:
    n = np.arange(300)
    x = (n * n * 37 + 11 * n) % 101 / 50.0 - 0.7
    y = (n * n * n * 5 + 3 * n) % 127 / 60.0 + 0.5 * np.roll(x, 2)
    lines = []
    for window, length, shared, remove_mean in CASES:
        detrend = "constant" if remove_mean else False
        options = (RATE_HZ, window, length, shared, None, detrend)
        frequency, cross = signal.csd(x, y, *options)
        case = {
            "window": window,
            "length": length,
            "shared": shared,
            "remove_mean": remove_mean,
            "frequency_hz": frequency.tolist(),
            "input_power": signal.welch(x, *options)[1].tolist(),
            "output_power": signal.welch(y, *options)[1].tolist(),
            "cross_real": cross.real.tolist(),
            "cross_imag": cross.imag.tolist(),
        }
        lines.append(json.dumps(case))
    print(f'{{"scipy": "{scipy.__version__}", "cases": [\n' + ",\n".join(lines) + "\n]}")


if __name__ == "__main__":
    main()
