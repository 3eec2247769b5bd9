"""Which rows train and which test, and which rows count as one independent unit."""
