"""Finding, following, tuning and classifying the signals of a band. Frequencies are bins or cycles a sample."""
