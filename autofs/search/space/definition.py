"""A search space: the values that each key of a recipe may take, and the constraints between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple

from autofs.errors import InputError
from autofs.features import TermKind, parse_kinds
from autofs.methods import KINDS, Method, get_method
from autofs.methods.compatibility import find_conflict
from autofs.records.front import get_feature_unit
from autofs.records.recipe import DEFAULT_CHOICES, PRECISIONS, Recipe

ChoiceFunction = Callable[[str, Sequence[Any]], Any]
"""Takes a recipe key and its options, and returns one of the options."""


class _DownstreamMethods(NamedTuple):
    """The names of the methods that follow feature selection, in the order in which they are chosen."""

    classifier: str
    reducer: str | None
    weighting: str


@dataclass(frozen=True)
class SearchSpace:
    """A conditional search space over recipes."""

    name: str
    choices: Mapping[str, list[Any]]
    """The options for each key of DEFAULT_CHOICES and, if weights are quantized, for `precision`."""
    hyperparameters: Mapping[str, list[Any]] = field(default_factory=dict)
    """Hyperparameter values by `method.hyperparameter`, which override those that the methods declare."""
    starts: Sequence[Mapping[str, Any]] = ()
    """Partial recipes that are evaluated before sampling begins."""
    text: Mapping[str, Any] = field(default_factory=dict)
    """The validated `[text]` table."""
    sampler: str = "tpe"
    max_dimensions: int | None = None
    kept_term_count: int = 0
    """The number of terms that every model must read."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "choices": dict(self.choices),
            "settings": dict(self.hyperparameters),
            "starts": list(self.starts),
            "text": dict(self.text),
            "sampler": self.sampler,
            "max_dimensions": self.max_dimensions,
            "kept_term_count": self.kept_term_count,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "SearchSpace":
        return cls(
            name=data["name"],
            choices=data["choices"],
            hyperparameters=data["settings"],
            starts=data["starts"],
            text=data["text"],
            sampler=data["sampler"],
            max_dimensions=data["max_dimensions"],
            kept_term_count=data["kept_term_count"],
        )

    @property
    def kinds(self) -> TermKind:
        """The term kinds to count: those of every choice, and words for the baseline."""
        return reduce(or_, map(parse_kinds, self.choices["terms"]), TermKind.WORDS)

    def with_choices(self, **choices: list[Any]) -> "SearchSpace":
        return replace(self, choices={**self.choices, **choices})

    def with_generations(self, generations: int) -> "SearchSpace":
        """Return a copy in which every genetic method runs for `generations`."""
        overrides = {
            f"{method.name}.generations": [generations]
            for kind in KINDS
            for method in self._get_methods(kind)
            if "generations" in method.settings
        }
        return replace(self, hyperparameters={**self.hyperparameters, **overrides})

    def with_size_limits(
        self, term_count: int, count: str = "terms", max_size: int | None = None, kept_term_count: int = 0
    ) -> "SearchSpace":
        """Return a copy for a vocabulary of `term_count` terms, and a search whose size unit is `count`.

        `max_size` is the value of `--max-features`, and includes the `kept_term_count` terms of `--keep`.
        """
        max_size = min(term_count, max_size or term_count)
        k_values = [k if k > kept_term_count else kept_term_count + k for k in self.choices["k"]]
        space = self.with_choices(
            k=_clip_values(k_values, max_size if get_feature_unit(count) == "terms" else term_count),
            clusters=_clip_values(self.choices["clusters"], max_size),
        )
        if count == "bytes" and "precision" not in self.choices:
            space = space.with_choices(precision=list(PRECISIONS))
        return replace(space, max_dimensions=max_size, kept_term_count=kept_term_count)

    def restrict_to_multilabel(self) -> "SearchSpace":
        """Return a copy with only the methods that support multi-label data."""
        space = self._restrict_methods(lambda method: method.accepts_multilabel, "multi-label data")
        return space.with_choices(balance=[0])

    def restrict_to_numeric(self) -> "SearchSpace":
        """Return a copy with only the methods that support numeric and categorical columns."""
        space = self._restrict_methods(lambda method: method.supports_numeric_columns, "numeric or categorical columns")
        space.validate()
        return space

    def _restrict_methods(self, is_supported: Callable[[Method], bool], input_description: str) -> "SearchSpace":
        supported_names = {
            kind: [name for name in self.choices[kind] if name is None or is_supported(get_method(kind, name))]
            for kind in KINDS
        }
        for kind, names in supported_names.items():
            if not names:
                raise InputError(
                    f"No {kind} in the space {self.name!r} supports {input_description}. "
                    "Add one that does; `autofs methods` shows which."
                )
        return self.with_choices(**supported_names)

    def validate(self) -> None:
        """Raise InputError if the space contains no valid recipe."""
        if not self._compatible_downstream_methods:
            raise InputError(
                f"No classifier in the space {self.name!r} accepts the output of its weightings and reducers. "
                "Naive Bayes and word clustering need values that are not negative; see `autofs methods`."
            )
        if not self._scorers_by_selector:
            raise InputError(
                f"The selectors of the space {self.name!r} need a signed scorer. Add ngl, gss or odds-ratio."
            )

    def build_recipe(self, choose: ChoiceFunction) -> Recipe:
        """Return a valid recipe. `choose` is called, in a fixed order, for each key with several valid options."""
        return _RecipeBuilder(self, choose).build()

    def find_nearest_recipe(self, requested: Mapping[str, Any]) -> Recipe:
        """Return the recipe with the `requested` values where they are valid, and the first options elsewhere.

        `k` and `clusters` take the option that is nearest on a log scale.
        """

        def choose_nearest(key: str, options: Sequence[Any]) -> Any:
            if key in ("k", "clusters") and requested.get(key):
                return min(options, key=lambda option: max(option / requested[key], requested[key] / option))
            return requested[key] if key in requested and requested[key] in options else options[0]

        return self.build_recipe(choose_nearest)

    def get_starting_recipes(self, count: str) -> list[Recipe]:
        """Return the distinct recipes of the `starts` that apply to this space and to the size unit `count`."""
        recipes = {}
        for start in self.starts:
            has_methods = all(start[kind] in self.choices[kind] for kind in ("selector", "reducer") if kind in start)
            if has_methods and start.get("count", count) == count:
                recipe = self.find_nearest_recipe(start)
                recipes[recipe.key] = recipe
        return list(recipes.values()) or [self.find_nearest_recipe({})]

    def _get_methods(self, kind: str) -> list[Method]:
        return [get_method(kind, name) for name in self.choices[kind] if name]

    @cached_property
    def _compatible_downstream_methods(self) -> list[_DownstreamMethods]:
        reducers = [get_method("reducer", name) if name else None for name in self.choices["reducer"]]
        combinations = product(self._get_methods("classifier"), reducers, self._get_methods("weighting"))
        return [
            _DownstreamMethods(classifier.name, reducer.name if reducer else None, weighting.name)
            for classifier, reducer, weighting in combinations
            if not find_conflict(weighting, reducer, classifier)
        ]

    @cached_property
    def _scorers_by_selector(self) -> dict[str, list[str]]:
        """The names of the compatible scorers, for each selector that has any."""
        scorers = self._get_methods("scorer")
        scorer_names = {
            selector.name: [scorer.name for scorer in scorers if not find_conflict(scorer, selector)]
            for selector in self._get_methods("selector")
        }
        return {selector: names for selector, names in scorer_names.items() if names}


class _RecipeBuilder:
    """Sets the keys of one recipe in dependency order. A seed's results depend on that order."""

    def __init__(self, space: SearchSpace, choose: ChoiceFunction) -> None:
        self._space = space
        self._choose = choose
        self._recipe = Recipe(DEFAULT_CHOICES)

    def build(self) -> Recipe:
        self._choose_downstream_methods()
        self._choose_selector_and_scorer()
        self._choose_hyperparameters()
        self._choose_vocabulary()
        self._choose_sizes()
        self._choose_training_options()
        return self._recipe

    def _choose_value(self, key: str, options: Sequence[Any] | None = None) -> Any:
        """Set and return the value of `key`, from `options` or else from the space's choices."""
        options = list(dict.fromkeys(self._space.choices[key] if options is None else options))
        self._recipe[key] = self._choose(key, options) if len(options) > 1 else options[0]
        return self._recipe[key]

    def _choose_downstream_methods(self) -> None:
        combinations = self._space._compatible_downstream_methods
        for index, kind in enumerate(_DownstreamMethods._fields):
            name = self._choose_value(kind, [combination[index] for combination in combinations])
            combinations = [combination for combination in combinations if combination[index] == name]

    def _choose_selector_and_scorer(self) -> None:
        scorers_by_selector = self._space._scorers_by_selector
        reducer = self._recipe.get_method("reducer") if self._recipe["reducer"] else None
        compatible_names = [
            name for name in scorers_by_selector if not find_conflict(get_method("selector", name), reducer)
        ]
        selector_name = self._choose_value("selector", compatible_names or list(scorers_by_selector))
        self._choose_value("scorer", scorers_by_selector[selector_name])

    def _choose_hyperparameters(self) -> None:
        methods = [self._recipe.get_method(kind) for kind in KINDS if self._recipe[kind]]
        for method in methods:
            for hyperparameter, values in method.settings.items():
                key = f"{method.name}.{hyperparameter}"
                self._choose_value(key, self._space.hyperparameters.get(key, values))

    def _choose_vocabulary(self) -> None:
        for key in ("terms", "min_df", "max_df"):
            self._choose_value(key)
        if self._recipe.get_method("scorer").by_class:
            self._choose_value("combine")

    def _choose_sizes(self) -> None:
        space = self._space
        recipe = self._recipe
        selector = recipe.get_method("selector")
        reduces_dimensions = bool(recipe["reducer"] or selector.clusters)

        consumer_kind = "reducer" if recipe["reducer"] else "classifier"
        term_limits = [recipe.get_method(kind).pool for kind in ("weighting", "scorer", consumer_kind)]
        term_limits.append(selector.pool if selector.clusters else recipe.pool)
        if not reduces_dimensions:
            term_limits.append(space.max_dimensions)
        max_terms = min(filter(None, term_limits), default=None)
        k = self._choose_value("k", _clip_values(space.choices["k"], max_terms))

        if reduces_dimensions:
            reserved_count = space.kept_term_count if selector.clusters else 0
            cluster_counts = [count for count in space.choices["clusters"] if reserved_count < count < k]
            self._choose_value("clusters", cluster_counts or _clip_values([k], space.max_dimensions))

    def _choose_training_options(self) -> None:
        classifier = self._recipe.get_method("classifier")
        has_reducer = bool(self._recipe["reducer"])
        self._choose_value("lead")
        if self._choose_value("norm") == "length":
            self._choose_value("length_power")
        if classifier.accepts_signed and not has_reducer:
            self._choose_value("length_features")
        if self._recipe.get_method("selector").accepts_soft or (classifier.accepts_soft and not has_reducer):
            self._choose_value("distil")
        self._choose_value("balance")
        if "precision" in self._space.choices:
            self._choose_value("precision")


def _clip_values(values: list[int], max_value: int | None) -> list[int]:
    """Return the distinct `values` after clipping to `max_value`, in their original order."""
    return list(dict.fromkeys(min(value, max_value or value) for value in values))
