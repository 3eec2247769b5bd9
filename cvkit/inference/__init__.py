"""Arrays in, estimates out: selection rules, optimism and intervals. No estimator is known here."""
