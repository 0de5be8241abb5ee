"""The native engine for linear models and ReLU networks."""
