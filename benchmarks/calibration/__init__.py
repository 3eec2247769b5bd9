"""How close the corrected loss comes to a known truth. Run `python -m benchmarks.calibration`."""
