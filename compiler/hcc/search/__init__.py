"""Choose the candidate, the bit width and the kernel for the user's limits."""
