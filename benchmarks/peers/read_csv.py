"""Times pandas.read_csv on a file. Prints its best processor seconds, the rows, and column sums."""

import sys
import time

try:
    import pandas  # type: ignore[import-untyped]
except ImportError:
    sys.exit(77)


def main(path: str) -> None:
    best = float("inf")
    for _ in range(5):
        start = time.process_time()
        table = pandas.read_csv(path)
        best = min(best, time.process_time() - start)
    print(best, len(table), *(float(table[name].sum()) for name in table.columns))


if __name__ == "__main__":
    main(sys.argv[1])
