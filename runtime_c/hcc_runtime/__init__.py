"""The C sources from which generated files are assembled."""
