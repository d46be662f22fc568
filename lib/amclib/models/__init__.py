"""Networks, their files, and the one interface that the blocks call."""
