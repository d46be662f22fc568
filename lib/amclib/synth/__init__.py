"""Seeded, batched waveforms and impairments. Frequencies are in cycles a sample, and a batch is (rows, length)."""
