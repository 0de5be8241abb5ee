"""Models as users bring them, turned into the IR with the meaning of their library's `predict`.

A file (`reading`) or a fitted object (`estimators`) becomes a `SavedModel`, which knows no library
and no spec. `json_format` stores that, and `binding` fits it to a spec's features.
"""
