"""The back ends. Each implements `xdsl.protocol` and is loaded by name, when first used."""
