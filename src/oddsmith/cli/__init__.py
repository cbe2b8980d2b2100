"""The command line: one file per command, options in and result out."""
