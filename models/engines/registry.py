"""Every engine by the name that bundles give it, and the engine that averages others."""

from collections.abc import Callable

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine
from models.engines.bayes import Bayes
from models.engines.boosting import Boosting
from models.engines.dense import Dense
from models.engines.nearby import Neighbours, RadialSvm
from models.engines.swaps import Swaps
from models.engines.trees import Forest


class Mean(Engine):
    """Member `i` runs on the engine `members[i]`, with the arrays whose names start `i.`."""

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._members = []
        for i, engine in enumerate(arrays["members"].tolist()):
            prefix = f"{i}."
            member_arrays = {
                name.removeprefix(prefix): array
                for name, array in arrays.items()
                if name.startswith(prefix)
            }
            self._members.append(ENGINES[engine](member_arrays, inputs))
        self.name = " and ".join(sorted({member.name for member in self._members}))

    def score(self, x: Floats) -> Floats:
        return _mean([member.score(x) for member in self._members])

    def score_swaps(self, swaps: Swaps) -> Floats:
        return _mean([member.score_swaps(swaps) for member in self._members])


def _mean(scores: list[Floats]) -> Floats:
    first, *others = scores
    return sum(others, start=first) / len(scores)


ENGINES: dict[str, Callable[[Arrays, int], Engine]] = {
    "bayes": Bayes,
    "boosting": Boosting,
    "dense": Dense,
    "mean": Mean,
    "neighbours": Neighbours,
    "radial-svm": RadialSvm,
    "trees": Forest,
}
