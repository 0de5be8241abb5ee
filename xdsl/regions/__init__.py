"""Exact geometry: unions of polyhedra over reals, grids and categories, and their shadows."""
