"""Proof that a migration changed nothing: `compare` for a chain, recordings for a program."""
