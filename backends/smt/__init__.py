"""pySMT on z3, with exact rationals."""
