"""The candidates as a tree of work that they share. Nothing is fitted here."""
