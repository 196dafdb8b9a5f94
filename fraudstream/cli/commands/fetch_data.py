def fetch_data() -> None:
    """Download the Kaggle card transactions, and print the file's path."""
    from fraudstream.kaggle import fetch

    print(fetch())
