"""Signal processing on arrays, shared by all stages: framing, tuning, bandwidth, envelope and symbol clock."""
