"""Classical operators, for comparison."""
