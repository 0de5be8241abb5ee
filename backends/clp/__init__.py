"""Prolog over clpq, run by SWI-Prolog."""
