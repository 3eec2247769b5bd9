"""Gradient boosting, in scikit-learn and in the three libraries."""
