"""Each user's real GPU ceiling."""
