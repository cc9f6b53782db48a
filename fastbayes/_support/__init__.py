"""Small tools that every layer uses: CSR matrices, threads, errors, limits, parameter checks and records."""
