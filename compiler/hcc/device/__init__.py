"""Everything that starts a cross compiler, an emulator or a flasher."""
