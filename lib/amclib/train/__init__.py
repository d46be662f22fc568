"""Training our network on the synthesiser."""
