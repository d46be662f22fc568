"""Reading recordings as a stream of complex samples."""
