"""Hold the generated C against the references: on the host, in an emulator, on a board."""
