"""The query algorithms, each written once against the back-end protocol."""
