"""The engines, which turn scaled inputs into scores. registry.py lists them."""
