"""A spec that grows by conversation: from Python, in a terminal or in a notebook."""
