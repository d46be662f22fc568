"""What a decoder needs to be told, measured on tuned samples. Each gives None unless it is sure."""
