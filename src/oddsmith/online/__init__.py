"""Learn from an endless stream, one row at a time, in constant memory."""
