"""Every engine by the name that bundles give it, and the engine that averages others."""

from collections.abc import Callable

from fraudcore.contract.schema import Floats
from models.engines.base import Arrays, Engine
from models.engines.bayes import Bayes
from models.engines.boosting import Boosting
from models.engines.dense import Dense
from models.engines.nearby import Neighbours, RadialSvm
from models.engines.trees import Trees


class Mean:
    """Member `i` runs on the engine `members[i]`, with the arrays whose names start `i.`."""

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._members = []
        for i, engine in enumerate(arrays["members"].tolist()):
            own = {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(f"{i}.")}
            self._members.append(ENGINES[engine](own, inputs))
        self.name = " and ".join(sorted({member.name for member in self._members}))

    def score(self, x: Floats) -> Floats:
        first, *others = (member.score(x) for member in self._members)
        return sum(others, first) / len(self._members)


ENGINES: dict[str, Callable[[Arrays, int], Engine]] = {
    "bayes": Bayes,
    "boosting": Boosting,
    "dense": Dense,
    "mean": Mean,
    "neighbours": Neighbours,
    "radial-svm": RadialSvm,
    "trees": Trees,
}
