"""The review desk: who may give verdicts, who has which case, and sending verdicts as labels."""


class RefusedError(Exception):
    """A request is not carried out. The page shows the message to whoever made it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
