"""The problem, the strategies that ask for work, the table of scores, and the loop."""
