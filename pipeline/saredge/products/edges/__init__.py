"""Edge maps, in memory, lazy or stored."""
