"""`oddsmith evaluate`. `command.py` has the options, and loads the other files when it runs."""
