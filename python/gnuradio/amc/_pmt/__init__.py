"""Conversions between our records and GNU Radio's polymorphic types (PMT)."""
