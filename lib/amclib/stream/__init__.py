"""What the classifier and the scanner share: an endless stream in, ordered reports out."""
