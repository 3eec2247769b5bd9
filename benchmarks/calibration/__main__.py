"""Print the calibration study as Markdown. The exit status is 1 if a target is missed."""

import argparse
import sys
import warnings

from threadpoolctl import threadpool_limits

from benchmarks.calibration import comparisons, losses, metrics

PARTS = {"losses": losses, "metrics": metrics, "comparisons": comparisons}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS)
    parser.add_argument("--only", default="", help="run the designs whose name holds this text")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # rare classes, on some of the data sets
    missed = False
    with threadpool_limits(1):
        for part in [arguments.part] if arguments.part else PARTS:
            verdicts = list(PARTS[part].report(arguments.only, arguments.seed))
            lines = (f"- {'pass' if met else 'FAIL'}: {text}" for met, text in verdicts)
            print("", *lines, "", sep="\n", flush=True)
            missed |= not all(met for met, _ in verdicts)
    return missed


if __name__ == "__main__":
    sys.exit(main())
