"""The corrected loss and its interval, beside the raw loss and nested CV."""

import math

import numpy as np
from sklearn.base import is_classifier

from benchmarks.calibration.designs import DESIGNS, Gate
from benchmarks.calibration.study import DEFAULT, NESTED, RAW, log_rmse_ratio, run

RMSE_RATIO = 1


def show(design, results):
    for method, errors in results.items():
        figures = errors.bias, errors.rmse, errors.coverage, errors.width
        cells = " | ".join(f"{figure.value:.4f} ± {figure.error:.4f}" for figure in figures)
        print(f"| {design.name} | {method} | {len(errors.errors)} | {cells} |", flush=True)


def gates(study):
    """The default must pass each gate, and the raw loss with its normal interval must fail it."""
    for design, results in study:
        if design.gate is not None:
            default, raw = (results[method].failures(design.gate) for method in (DEFAULT, RAW))
            text = (
                f"the default fails on {default or 'nothing'}, the raw loss on {raw or 'nothing'}"
            )
            yield bool(raw) and not default, f"gate, {design.name}: {text}"


def coverage(study):
    for method in DEFAULT, NESTED:
        found = [(design, results[method]) for design, results in study if method in results]
        if found:
            short = [
                design.name
                for design, errors in found
                if errors.failures(Gate(coverage=design.least_coverage), slack=2)
            ]
            values = [errors.coverage.value for _, errors in found]
            text = (
                f"{method} coverage: least {min(values):.1%}, median {np.median(values):.1%}; over "
                f"two Monte-Carlo errors below its aim in {short or 'no design'}"
            )
            yield not short, text


def rmse_ratio(study):
    ratios = [
        log_rmse_ratio(results[DEFAULT], results[NESTED])
        for design, results in study
        if NESTED in results and is_classifier(design.model[0])
    ]
    if ratios:
        mean = math.exp(np.mean([ratio.value for ratio in ratios]))
        error = mean * math.hypot(*(ratio.error for ratio in ratios)) / len(ratios)
        text = (
            f"default RMSE / nested RMSE on the same data sets, over {len(ratios)} classification "
            f"designs: {mean:.3f} ± {error:.3f} (target {RMSE_RATIO})"
        )
        yield mean <= RMSE_RATIO, text


def report(only, seed):
    """Print a row for each design and method, and yield each target with whether it is met."""
    print("| design | estimate | data sets | bias | RMSE | coverage | width |")
    print("|---" * 7 + "|")
    study = []
    for design in (design for design in DESIGNS if only in design.name):
        study.append((design, run(design, seed)))
        show(*study[-1])
    yield from (*gates(study), *coverage(study), *rmse_ratio(study))
