"""hcc beside other tools on Letter. Start at `__main__`."""
