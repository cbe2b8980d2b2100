"""Why a run went wrong. findings.py holds the rules; the other files gather their evidence."""
