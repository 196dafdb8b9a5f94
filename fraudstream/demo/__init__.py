"""The demo, and the in-process broker that it runs on."""
