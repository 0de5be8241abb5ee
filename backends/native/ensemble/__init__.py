"""The native engine for tree ensembles."""
