"""What a live view remembers of a stream, in bounded memory. Nothing here draws."""
