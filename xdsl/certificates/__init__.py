"""States each result as SMT-LIB obligations, which another solver can re-check."""
