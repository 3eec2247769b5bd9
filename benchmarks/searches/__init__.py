"""The sets of searches that `benchmarks.everyday` times. Each has `searches(full)` and `AIMS`."""
