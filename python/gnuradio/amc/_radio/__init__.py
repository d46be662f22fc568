"""Driving a radio through SoapySDR."""
