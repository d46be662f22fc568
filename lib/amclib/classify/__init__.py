"""Naming the modulation of tuned samples: a whole channel, or one burst."""
