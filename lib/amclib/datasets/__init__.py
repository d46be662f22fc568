"""Labelled frames from the files that people have, behind one interface."""
