"""Bundles from models that were trained elsewhere."""
