"""The shipped model's vocabulary."""

LABELS = (
    *("8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "FM"),
    *("OOK", "4FSK", "PI4DQPSK", "OFDM", "chirp", "carrier", "noise"),
)
UNKNOWN = "unknown"
WINDOW = 128
