"""Reading the transactions topic, and committing only what has been delivered."""
