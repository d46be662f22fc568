"""Connecting a command's reports to the outputs that were asked for."""
