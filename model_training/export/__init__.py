"""From a training library's model to the arrays that an engine reads."""
