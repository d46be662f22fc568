"""Training models on the synthesiser or on a data set, and adding labels to one."""
