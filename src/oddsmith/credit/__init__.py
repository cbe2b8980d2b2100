"""Credit scorecards: bins, points, reasons, validation and monitoring.

`development` turns `applicants` and `rules` into a `card`. `scorecard` is scikit-learn's face on
that, and the only module here that imports it, so the commands start quickly.
"""
