"""The comparison of models and samplers, and its HTML page."""
