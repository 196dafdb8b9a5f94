"""What a name in a rule stands for: one of the model's inputs, or any other field."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from fraudcore.contract.categories import Meanings
from fraudcore.contract.names import closest, is_one_slip_from, likeness, nearest
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import quotable

SCORE = "score"
_LIKE_A_DERIVED_FEATURE = 0.8
# Shorter names, such as id and ip, are one slip apart by chance.
_SHORTEST_SLIP = 4


class UnknownNameError(Exception):
    """Its message is a complaint, which lacks only the rule and the place."""


@dataclass(frozen=True)
class Names:
    schema: Schema
    """It describes the model's inputs."""
    find_fields: Callable[[], Collection[str]]
    """It gives a table's columns, or recent records' fields. It is called only when needed."""
    knows_every_field: bool = False
    """A table's header does. Records to come may have a field that recent ones lack."""
    label: str | None = None
    """A table's label column, if it is not the model's."""
    dropped: Collection[str] = ()
    """The derived features that the model in use has, and this one has not."""
    in_use: Collection[str] = ()
    """The fields that the rules in force read. To refuse one would hold up every other change."""
    is_starting: bool = False
    """What recent records happen to hold is no reason to keep a worker from starting."""

    def find(self, name: str) -> str | None:
        """Returns its usual spelling, or None if neither the model nor any record has it."""
        if closest(name, filter(None, (self.schema.label, self.label))):
            raise UnknownNameError(f"{name} is the label, which no live transaction has.")
        if closest(name, self.dropped):
            raise UnknownNameError(f"{name} is no feature of this model.")
        found = closest(name, self._of_the_model) or closest(name, self._fields)
        if len(found) > 1:
            raise UnknownNameError(f"{name} may be {' or '.join(found)}: spell it as one of them.")
        return found[0] if found else None

    def require_plausible(self, name: str) -> None:
        """Raises if a name that `find` does not know is more likely a mistake than a rare field."""
        if closest(name, self.in_use):
            return
        if any(self.is_category_of(feature, name) for feature in self.schema.categories):
            raise UnknownNameError(f"{name} is no field. Put a text in quotes, as in '{name}'.")
        meant = self._mistyped(name)
        if meant or self.knows_every_field:
            raise UnknownNameError(
                f"{name} is no field or feature. The nearest is {meant or self.nearest(name)}. "
                f"A text needs quotes, and a field that records may yet have is field('{name}')."
            )

    def nearest(self, name: str) -> str:
        return quotable(self._roles.get(name.casefold()) or nearest(name, self._all))

    def is_input(self, name: str) -> bool:
        """Whether it is taken from the model's inputs. A card's number would lose digits there."""
        return name in self.schema.numeric and name not in self.schema.keys

    def is_number(self, name: str) -> bool:
        return self.is_input(name) or name == self.schema.amount

    def is_flag(self, name: str) -> bool:
        """Whether the model knows it as yes or no."""
        return name in self.schema.flags or name in self._yes_or_no_categories

    def may_be_a_flag(self, name: str) -> bool:
        return self.is_flag(name) or name not in self._of_the_model

    def is_category_of(self, feature: str, text: str) -> bool:
        return self.schema.codes[feature][text] >= 0

    def _mistyped(self, name: str) -> str | None:
        """Returns the name that was most likely meant, if there is one."""
        rivals = [SCORE, *self._of_the_model] if self.is_starting else self._all
        is_long = len(name) >= _SHORTEST_SLIP
        slips = [known for known in rivals if is_long and is_one_slip_from(name, known)]
        derived = self.schema.derived_names
        alike = [known for known in derived if likeness(name, known) >= _LIKE_A_DERIVED_FEATURE]
        if slips or alike:
            return quotable(nearest(name, slips or alike))
        return self._roles.get(name.casefold())

    @cached_property
    def _yes_or_no_categories(self) -> set[str]:
        categories = self.schema.categories
        return {name for name in categories if Meanings(categories[name]).of("yes") == "1"}

    @cached_property
    def _roles(self) -> dict[str, str | None]:
        schema = self.schema
        return {"amount": schema.amount, "card": schema.card, "merchant": schema.merchant}

    @cached_property
    def _of_the_model(self) -> list[str]:
        schema = self.schema
        names = (*schema.features, *schema.keys, schema.amount, schema.time, schema.id)
        return list(dict.fromkeys(filter(None, names)))

    @cached_property
    def _fields(self) -> list[str]:
        return list(dict.fromkeys(self.find_fields()))

    @cached_property
    def _all(self) -> list[str]:
        labels = (self.schema.label, self.label)
        return [SCORE, *self._of_the_model, *(one for one in self._fields if one not in labels)]
