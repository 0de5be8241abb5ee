"""Results as an HTML report, as drawings in a notebook, and as flat rows."""
