from collections.abc import Callable

from fraudcore.contract.schema import Floats

def gather(
    loads: Callable[[bytes], object],
    payloads: tuple[bytes | None, ...],
    columns: dict[str, int],
    readings: tuple[tuple[bool, dict[str | None, float]], ...],
    longest_id: int,
    matrix: Floats,
    /,
) -> list[str]:
    """Fills `matrix` from the fields in `columns`, and returns each record's id: its column is -1.

    The id is "" where the record was left alone; that row of the matrix is then undefined.
    """
