"""The window of gr-amc label."""
