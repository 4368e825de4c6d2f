"""The `auto` method: fit a large teacher, then distil it into ladders of small models of every family."""
