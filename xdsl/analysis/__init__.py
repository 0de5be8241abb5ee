"""Names, types and scope: a syntax tree to a checked spec."""
