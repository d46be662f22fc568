"""Labelled frames."""
