"""Search engines that know the structure of each model family."""
