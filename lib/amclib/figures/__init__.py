"""Explanations drawn for people, as HTML or PNG."""
