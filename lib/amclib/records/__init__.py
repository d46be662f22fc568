"""The records that pass between stages: a report, an attribution map, and a stream's tuning."""
