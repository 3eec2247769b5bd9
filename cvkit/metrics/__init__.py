"""Scores and losses for many candidates at once, and the bridge to scikit-learn's scorers."""
