"""What the `reservations` section, its kind and its guards have in common."""
