"""Other taggers. Each runs in a process of its own, and imports only what its own environment has."""
