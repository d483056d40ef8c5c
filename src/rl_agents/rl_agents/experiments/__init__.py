"""The theses' experiments, as many runs of recipes."""
