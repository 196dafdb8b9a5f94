"""Turns features into the plain numbers that an engine takes."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.schema import Schema


@dataclass(frozen=True)
class Encoder:
    """Lays out an engine's inputs in three groups.

    1. Each numeric feature, with its `usual` value where it is empty.
    2. A 0 or 1 for each category of each feature, so that an unseen category is all 0.
    3. A 0 or 1 for each optional feature, which says that it was empty.
    """

    schema: Schema
    usual: Floats
    """For each feature, this is the training rows' median or their commonest category."""

    @property
    def inputs(self) -> list[str]:
        names = list(self.schema.numeric)
        for name, categories in self.schema.categories.items():
            names += [f"{name}={category}" for category in categories]
        names += [f"{name} is empty" for name in self.schema.optional]
        return names

    def apply(self, features: Floats) -> Floats:
        schema = self.schema
        if not (schema.categories or schema.optional):
            return features
        places = {name: place for place, name in enumerate(schema.features)}
        numeric_places = [places[name] for name in schema.numeric]
        optional_places = [places[name] for name in schema.optional]

        is_empty = np.isnan(features)
        filled = np.where(is_empty, self.usual, features)
        groups = [filled[:, numeric_places]]
        for name, categories in schema.categories.items():
            codes = features[:, [places[name]]]
            groups.append(codes == np.arange(len(categories)))
        groups.append(is_empty[:, optional_places])
        return np.hstack(groups)
