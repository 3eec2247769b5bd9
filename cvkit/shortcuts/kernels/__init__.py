"""Support vector machines and kernel ridge regression."""
