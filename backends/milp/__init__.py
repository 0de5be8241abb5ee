"""CVXPY on GLPK_MI or HiGHS."""
