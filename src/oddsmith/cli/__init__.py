"""The command line: a file or a folder per command, beside what the commands share."""
