"""Where reports go: JSON, CSV, ZeroMQ, SigMF and files of single signals."""
