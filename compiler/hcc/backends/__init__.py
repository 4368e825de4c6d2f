"""Write a compiled model out."""
