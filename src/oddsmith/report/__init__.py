"""A Model in words and pictures: effects, the HTML report and notebook summaries."""
