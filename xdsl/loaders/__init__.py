"""Tables, saved models and training, to the IR."""
