"""Runs each query on each of its rows."""
