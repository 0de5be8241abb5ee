"""Several calls of ensembles or networks, put to an engine as one model on one instance."""
