"""Trainers. Each turns rows into candidates, and knows nothing of C."""
