"""What a search found, as numbers and facts, and the form in which that is stored."""
