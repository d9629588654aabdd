"""IV uplift: a pair's joint information value, less that of its two features. A screen, and no test."""
