"""One file per method, and one driver that owns the limits and the verdict."""
