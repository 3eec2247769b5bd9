"""Reading what earlier releases stored. Only the classes that users pickle import this."""
