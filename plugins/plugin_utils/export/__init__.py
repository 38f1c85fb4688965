"""A cluster as a policy."""
