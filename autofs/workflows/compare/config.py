"""The validated inputs of a comparison: its configuration and its datasets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autofs.corpus import Corpus, ReadOptions, Split, make_folds
from autofs.corpus.reading import read_train_test
from autofs.errors import InputError, build_unknown_name_error
from autofs.evaluation.test_scoring import allow_negative_rows
from autofs.methods import KINDS, list_methods
from autofs.methods.compatibility import get_default_scorer
from autofs.metrics import Metric, parse_metric
from autofs.metrics.parsing import choose_default_metric, resolve_positive_class
from autofs.records.recipe import Recipe
from autofs.search.space.loading import load_space
from autofs.workflows.optimize.config import SearchConfig

DEFAULT_METHODS = ("ig", "chi2", "mi", "pd", "df", "bns", "svm-weight", "rfe", "stepwise")
DEFAULT_SIZES = (10, 20, 50, 100, 200, 500)


@dataclass(frozen=True)
class ComparisonConfig:
    """The options of `autofs compare`. `sizes` is --k and `shared` is --with; other fields match their option."""

    methods: Sequence[str] = ()
    spaces: Sequence[str] = ()
    shared: Sequence[str] = ()
    sizes: Sequence[int] = DEFAULT_SIZES
    folds: int = 5
    trials: int = 12
    count: str = "terms"
    metric: str | None = None
    seed: int = 0
    jobs: int | None = None
    out: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        # SearchConfig validates the options that `optimize` has too.
        SearchConfig(trials=self.trials, folds=self.folds, count=self.count, seed=self.seed, jobs=self.jobs)
        min_size = min(self.sizes, default=0)
        if min_size < 1:
            raise InputError(f"--k must be at least 1, not {min_size}.")
        if self.shared and self.spaces and not self.methods:
            raise InputError("--with changes the recipe of each --method, not a space. Edit the space instead.")
        object.__setattr__(self, "sizes", tuple(sorted(set(self.sizes))))

    def resolve_contenders(self) -> dict[str, Recipe | str]:
        """Return each method's recipe, then each space's preset name or path, keyed by display name."""
        # Spaces are loaded first, because they may import plugin methods.
        for space in self.spaces:
            load_space(space)
        shared_choices = _parse_choices("+".join(self.shared)) if self.shared else {}
        requested_methods = self.methods if self.methods or self.spaces else DEFAULT_METHODS
        contenders: dict[str, Recipe | str] = {}
        for requested_method in requested_methods:
            for name in _expand_kind(requested_method):
                contenders[name] = _build_recipe(shared_choices | _parse_choices(name))
        for space in self.spaces:
            contenders[f"space {space}"] = str(space)
        return contenders


def _expand_kind(name: str) -> list[str]:
    """Return `[name]` or, if `name` is a kind such as "scorers", the names of all its methods."""
    kind = name.removesuffix("s")
    if kind not in KINDS:
        return [name]
    # The default method comes first, which makes it the reference of the significance tests.
    default_name = Recipe.from_choices()[kind]
    method_names = [method.name for method in list_methods(kind)]
    return sorted(method_names, key=lambda method_name: method_name != default_name)


def _parse_choices(specification: str) -> dict[str, str]:
    """Parse "chi2+chiclust" into method names by kind. "KIND:NAME" disambiguates a name."""
    methods = list_methods()
    choices: dict[str, str] = {}
    for name in map(str.strip, specification.split("+")):
        matches = [method for method in methods if name in (method.name, f"{method.kind}:{method.name}")]
        if not matches:
            raise build_unknown_name_error("method", name, [method.name for method in methods])
        kind = matches[0].kind
        if len(matches) > 1:
            raise InputError(f"The method name {name!r} is ambiguous. Prefix its kind, as in {kind}:{name}.")
        if kind in choices:
            raise InputError(f"{specification} names two {kind}s, and a recipe has one. Give each its own --method.")
        choices[kind] = matches[0].name
    return choices


def _build_recipe(choices: dict[str, str]) -> Recipe:
    recipe = Recipe.from_choices(**choices)
    recipe["scorer"] = choices.get("scorer") or get_default_scorer(recipe.get_method("selector"))
    return recipe


@dataclass(frozen=True)
class BenchmarkDataset:
    """One corpus, with the folds and the metric on which every contender is evaluated."""

    name: str
    train: Corpus
    test: Corpus | None
    folds: list[Split]
    metric: Metric


def read_datasets(sources: Sequence[str | Path], config: ComparisonConfig) -> list[BenchmarkDataset]:
    """Read each of `sources`: a labelled file, or a directory with a train file and an optional test file."""
    paths = [Path(source).resolve() for source in sources]
    if len(set(paths)) < len(paths):
        raise InputError("A corpus is given twice, which would bias the significance tests. Give each once.")
    names = [_get_dataset_name(path) for path in paths]
    datasets = []
    for source, name in zip(sources, names, strict=True):
        unique_name = name if names.count(name) == 1 else str(source)
        datasets.append(_read_dataset(source, unique_name, config))
    return datasets


def _get_dataset_name(path: Path) -> str:
    if path.stem == "train":
        return path.parent.name
    return path.name if path.is_dir() else path.stem


def _read_dataset(source: str | Path, name: str, config: ComparisonConfig) -> BenchmarkDataset:
    train_path = _find_split_file(Path(source), "train")
    test_path = _find_split_file(Path(source), "test") if train_path else None
    train, test = read_train_test(train_path or source, test_path, config.reading)
    class_counts = {label: train.class_counts[label] for label in train.classes}
    metric_name = resolve_positive_class(config.metric, class_counts, train.multilabel)
    metric_name = metric_name or choose_default_metric(class_counts, train.multilabel)
    metric = allow_negative_rows(parse_metric(metric_name, train.classes, train.multilabel), train)
    folds = make_folds(train, config.folds, config.seed)
    return BenchmarkDataset(name=name, train=train, test=test, folds=folds, metric=metric)


def _find_split_file(directory: Path, stem: str) -> Path | None:
    """Return the file named `stem` in `directory`, in any format but preferring CSV."""
    if not directory.is_dir():
        return None
    paths = [path for path in directory.glob(f"{stem}.*") if path.is_file()]
    return min(paths, key=lambda path: (path.suffix != ".csv", path.name), default=None)
