"""The kinds of expert. `kinds.py` has the table that names them."""
