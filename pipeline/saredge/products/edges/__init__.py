"""Edge maps: `tuning` calibrates a detector, and `convergence` follows one."""
