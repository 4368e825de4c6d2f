"""Build a generated C file and call it through cffi."""
