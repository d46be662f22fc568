"""Running on a stream: the engine that blocks feed, its worker threads, and its clock."""
