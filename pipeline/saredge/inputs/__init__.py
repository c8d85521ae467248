"""From the user's files and arrays to one scene of aligned bands."""
