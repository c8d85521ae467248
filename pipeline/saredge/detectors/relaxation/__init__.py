"""Alves and Mascarenhas's quadruplet tests with relaxation."""
