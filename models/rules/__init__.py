"""A team's rules and lists. A file is read, compiled for a model, and applied to columns."""
