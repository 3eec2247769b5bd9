"""Text, HTML and plots, from result objects only."""
