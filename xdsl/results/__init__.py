"""Result records, in the user's own terms, and their renderings."""
