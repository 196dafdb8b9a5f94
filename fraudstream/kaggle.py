"""Downloads the Kaggle data set, and remembers where it is."""

import sys
import urllib.request
from contextlib import redirect_stdout, suppress
from pathlib import Path
from urllib.error import HTTPError

from fraudcore.errors import SetupError
from fraudstream.folders import cache_folder

DATASET = "mlg-ulb/creditcardfraud"
_FILE_NAME = "creditcard.csv"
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
    try:
        path = _download()
    except ModuleNotFoundError:
        raise  # The entry point names the extra to install.
    except Exception as error:
        # kagglehub's errors share no base class, and it lets those of other libraries through.
        cause = getattr(error, "reason", error)
        raise SetupError(
            f"Cannot download from Kaggle ({cause}). Get {DATASET} another way and pass the "
            "file, as in `fraudstream demo --data archive.zip`."
        ) from None
    _path_record().parent.mkdir(parents=True, exist_ok=True)
    _path_record().write_text(str(path))
    return path


def _download() -> Path:
    # kagglehub writes its log and its warnings to stdout, and ours is for the result.
    with redirect_stdout(sys.stderr):
        import kagglehub
        from kagglesdk.kaggle_env import get_endpoint, get_env

        # kagglehub would wait for ever on a silent server. Any answer shows that it is there.
        with suppress(HTTPError):
            urllib.request.urlopen(get_endpoint(get_env()), timeout=_REACH_TIMEOUT_S).close()
        folder = Path(kagglehub.dataset_download(DATASET))
    path = folder / _FILE_NAME
    if not path.is_file():
        raise FileNotFoundError(f"the download at {folder} has no {_FILE_NAME}")
    return path


def _path_record() -> Path:
    return cache_folder() / "kaggle-file"
