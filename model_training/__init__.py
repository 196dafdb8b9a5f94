"""Fits, evaluates and exports models. Only this package uses TensorFlow and scikit-learn."""
