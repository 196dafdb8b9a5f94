"""Opens the TOML files that users write."""

import io
import tomllib
from pathlib import Path
from typing import Any

from fraudcore.errors import SetupError


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(path, path.read_bytes())


def parse_toml(path: Path, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply.") from None
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text.") from None
    except ValueError as error:
        raise SetupError(
            f"{path} is not TOML: {error}. Is a name or a path not in quotes?"
        ) from None
