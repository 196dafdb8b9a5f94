"""One module for each format. opening.py chooses among them."""
