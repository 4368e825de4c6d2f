"""ER-HC: descent of a taxonomy, with committees that recover from errors near the top."""
