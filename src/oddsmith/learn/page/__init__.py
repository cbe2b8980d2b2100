"""What a lesson is made of, and how it looks in a terminal, a picture and a notebook."""
