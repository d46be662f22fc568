"""Base classes of the blocks, and what they need to live with GNU Radio's scheduler."""
