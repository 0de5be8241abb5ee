"""Specs as tests: recorded answers, their differences, and reports for CI."""
