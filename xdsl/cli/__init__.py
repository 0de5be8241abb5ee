"""The `xpl` command."""
