"""Reading dead letters back, and putting them on the transactions topic again."""
