"""Turns features into the plain numbers that an engine takes."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.schema import Floats, Schema


@dataclass(frozen=True)
class Encoder:
    """Numbers come first, with `usual` for an empty one. Then a 0 or 1 for each category, so an
    unseen one is all 0. Then a 0 or 1 for each optional feature, which says that it was empty.
    """

    schema: Schema
    usual: Floats
    """For each feature: the training rows' median, or their commonest category."""

    @property
    def inputs(self) -> list[str]:
        schema = self.schema
        flags = [f"{name}={one}" for name, own in schema.categories.items() for one in own]
        return [*schema.numeric, *flags, *(f"{name} is empty" for name in schema.optional)]

    def apply(self, features: Floats) -> Floats:
        schema = self.schema
        if not (schema.categories or schema.optional):
            return features
        place = {name: i for i, name in enumerate(schema.features)}
        is_empty = np.isnan(features)
        return np.hstack(
            [
                np.where(is_empty, self.usual, features)[:, [place[n] for n in schema.numeric]],
                *(features[:, [place[n]]] == range(len(c)) for n, c in schema.categories.items()),
                is_empty[:, [place[name] for name in schema.optional]],
            ]
        )
