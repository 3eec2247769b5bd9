"""Reading what earlier releases stored. Only the tuner imports this."""
