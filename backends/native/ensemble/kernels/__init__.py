"""The compiled search. Nothing here allocates: every array comes from the caller."""
