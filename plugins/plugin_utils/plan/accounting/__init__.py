"""What the `accounts` and `prune` sections, and the kinds association, account and user, have in common."""
