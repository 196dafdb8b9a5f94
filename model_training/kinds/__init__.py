"""The kinds of model, and how each is fitted. registry.py lists them."""
