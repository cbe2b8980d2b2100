"""From the text of a formula to the terms of an Encoder."""
