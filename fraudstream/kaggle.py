"""Downloads the Kaggle data set, and remembers where it is."""

import sys
import urllib.request
from contextlib import redirect_stdout, suppress
from pathlib import Path
from urllib.error import HTTPError

from fraudcore.errors import SetupError
from fraudstream.folders import cache_folder

DATASET = "mlg-ulb/creditcardfraud"
_REACH_TIMEOUT_S = 5


def fetched_file() -> Path | None:
    """The file that an earlier `fetch` left. This needs neither kagglehub nor a network."""
    with suppress(FileNotFoundError):
        path = Path(_path_record().read_text())
        if path.is_file():
            return path
    return None


def fetch() -> Path:
    if path := fetched_file():
        return path
    # kagglehub logs to whatever stdout was when it was imported, and ours is for the result.
    with redirect_stdout(sys.stderr):
        import kagglehub
        from kagglesdk.kaggle_env import get_endpoint, get_env

    try:
        # kagglehub would wait for ever on a silent server. Any answer shows that it is there.
        with suppress(HTTPError):
            urllib.request.urlopen(get_endpoint(get_env()), timeout=_REACH_TIMEOUT_S).close()
        path = Path(kagglehub.dataset_download(DATASET), "creditcard.csv")
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot download from Kaggle ({getattr(error, 'reason', error)}). Get {DATASET} "
            "another way and pass the file, as in `fraudstream demo --data archive.zip`."
        ) from None
    _path_record().parent.mkdir(parents=True, exist_ok=True)
    _path_record().write_text(str(path))
    return path


def _path_record() -> Path:
    return cache_folder() / "kaggle-file"
