"""What every model shares: checks, labels, statistics, tables, threads and state."""
