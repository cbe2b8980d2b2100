"""Each script times oddsmith beside its peers in one run, and prints a Markdown table."""
