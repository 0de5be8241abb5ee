"""A problem to Boolean and linear constraints, shared by the solver back ends."""
