"""Turn models that were trained elsewhere into candidates."""
