"""Fitting and scoring: jobs, the fit loop, workers, failures and checkpoints."""
