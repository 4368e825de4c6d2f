"""Interpreters in numpy, against which the C is checked."""
