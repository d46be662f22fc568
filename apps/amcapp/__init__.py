"""The gr-amc command."""
