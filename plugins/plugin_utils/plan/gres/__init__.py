"""Changing GPU types with no job lost. docs/gres.md describes the migration."""
