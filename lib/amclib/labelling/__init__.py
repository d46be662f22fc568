"""Teaching a model new signals: collecting them, and labelling them page by page."""
