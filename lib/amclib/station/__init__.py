"""The station's log: an SQLite file that remembers emitters and their activity across restarts."""
