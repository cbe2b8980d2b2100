"""How features are stored, and the sums over their rows."""
