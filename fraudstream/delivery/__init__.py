"""Takes alerts from their topic to people: a screen, a file, a script or a webhook."""
