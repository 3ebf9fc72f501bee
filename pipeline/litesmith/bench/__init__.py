"""Times and measures libraries beside Google's runtime."""
