"""Whether an installation works, and linking it to GNU Radio Companion. This must run on a broken one too."""
