"""hcc, the hierarchical classifier compiler."""
