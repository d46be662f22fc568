"""Running one source through a block in a flowgraph."""
