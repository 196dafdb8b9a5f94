"""From records to a matrix of features."""
