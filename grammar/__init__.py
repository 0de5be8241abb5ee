"""The only definition of xpl's syntax."""
