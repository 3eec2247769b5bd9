"""Ways to serve many candidates with one fit. Each matches separate fits, or declines."""
