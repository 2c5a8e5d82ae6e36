"""autofs against other libraries, on the same work and cores. docs/benchmarks.md reports the output.

    python benchmarks/speed.py CORPORA [CHECK]...

CORPORA contains sms, r8, trec and 20ng, each with train.csv and test.csv. `subsets` needs sklearn-genetic-opt.
"""

import json
import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import harness
import numpy as np
from harness import Row, measure_search, measure_seconds, read_csv
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import autofs
from autofs.corpus import read_corpus
from autofs.features import parse_kinds
from autofs.features.counting import count_terms
from autofs.methods import get_method
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.runtime.counter import TextRules
from autofs.search.executors.local import count_usable_cores
from autofs.workflows.score import score_terms

CORPUS_NAMES = ("sms", "r8", "20ng")
HEADER = ("Corpus", "autofs", "Peer", "Times faster")
UNITS_PER_SECOND = {"ms": 1e3, "µs": 1e6}
FOLD_COUNT = 5
PEER_TRIAL_COUNT = 12
SINGLE_TEXT_COUNT = 1000
SCORERS = ("chi2", "ig", "mi", "pd")
CLASSIFIERS = {
    "multinomial-nb": MultinomialNB,
    "complement-nb": ComplementNB,
    "linear-svm": LinearSVC,
    "logistic": LogisticRegression,
}
# This recipe and its variations in GRID can all be expressed as scikit-learn pipelines.
BASE_RECIPE = {
    "terms": "words",
    "scorer": "chi2",
    "selector": "top-k",
    "weighting": "log-tf-idf",
    "norm": "l2",
    "classifier": "linear-svm",
    "lead": 0,
    "min_df": 2,
    "length_features": False,
    "distil": False,
}
GRID = {
    "terms": ["words", "words+pairs"],
    "scorer": ["chi2", "pearson"],
    "weighting": ["tf", "tf-idf", "log-tf-idf"],
    "k": [50, 100, 200, 500, 1000, 2000],
    "classifier": list(CLASSIFIERS),
}


def format_comparison(name: str, autofs_seconds: float, peer_seconds: float, unit: str = "ms") -> Row:
    timings = [f"{seconds * UNITS_PER_SECOND[unit]:,.0f} {unit}" for seconds in (autofs_seconds, peer_seconds)]
    return name, *timings, f"{peer_seconds / autofs_seconds:.1f}"


def encode_one_hot(labels: list[str]) -> np.ndarray:
    return np.array(labels)[:, None] == np.unique(labels)


def format_space(recipes: list[dict]) -> str:
    """Return the TOML of a search space whose starting recipes are `recipes`, in order."""

    def format_table(table: dict) -> str:
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

    choices = {key: list(dict.fromkeys(recipe[key] for recipe in recipes)) for key in recipes[0]}
    return "[[start]]\n".join(map(format_table, [choices | {"reducer": ["none"]}, *recipes]))


def measure_counting(corpora: Path) -> Iterator[Row]:
    """Unigrams and recurring bigrams, against CountVectorizer."""
    yield HEADER
    for name in CORPUS_NAMES:
        texts, _ = read_csv(corpora / name / "train.csv")
        run_autofs = partial(count_terms, texts, TextRules().build_tokenizer(), parse_kinds("words+pairs"))
        run_peer = partial(CountVectorizer(ngram_range=(1, 2), min_df=2).fit_transform, texts)
        yield format_comparison(name, *measure_seconds(run_autofs, run_peer, repeats=2))


def measure_scoring(corpora: Path) -> Iterator[Row]:
    """chi2, ig, mi and pd on the counts of all words, against scikit-learn's chi2 alone."""

    def compute_scores(sample: Sample) -> list[np.ndarray]:
        uncached_sample = sample.with_values(sample.X)
        return [get_method("scorer", scorer)(uncached_sample) for scorer in SCORERS]

    yield HEADER
    for name in CORPUS_NAMES:
        texts, labels = read_csv(corpora / name / "train.csv")
        X = CountVectorizer().fit_transform(texts)
        run_autofs = partial(compute_scores, Sample.from_matrix(X, encode_one_hot(labels)))
        yield format_comparison(name, *measure_seconds(run_autofs, partial(chi2, X, labels), repeats=7))


def measure_prediction(corpora: Path) -> Iterator[Row]:
    """A newly unpickled model of 100 words, against a TF-IDF and LinearSVC Pipeline of those words, by CPU time."""

    def predict_batch(pickled_model: bytes, texts: list[str]) -> None:
        pickle.loads(pickled_model).predict(texts)

    def predict_individually(pickled_model: bytes, texts: list[str]) -> None:
        model = pickle.loads(pickled_model)
        for text in texts:
            model.predict([text])

    measure_cpu_seconds = partial(measure_seconds, clock=time.process_time)
    yield HEADER
    for name in CORPUS_NAMES:
        pickles = [pickle.dumps(model) for model in fit_equivalent_models(*read_csv(corpora / name / "train.csv"))]
        texts, _ = read_csv(corpora / name / "test.csv")
        timings = measure_cpu_seconds(*(partial(predict_batch, model, texts) for model in pickles))
        yield format_comparison(f"{name}, a batch", *timings)
        texts = texts[:SINGLE_TEXT_COUNT]
        timings = measure_cpu_seconds(*(partial(predict_individually, model, texts) for model in pickles))
        yield format_comparison(f"{name}, one text", *(seconds / len(texts) for seconds in timings), unit="µs")


def fit_equivalent_models(texts: list[str], labels: list[str]) -> tuple[Pipeline, Pipeline]:
    """Return an autofs model of at most 100 words, and a scikit-learn pipeline with the same vocabulary."""
    with TemporaryDirectory() as directory:
        space_path = Path(directory, "space.toml")
        space_path.write_text(format_space([BASE_RECIPE | {"k": 100}]))
        run_path = Path(directory, "run")
        model = autofs.optimize(
            texts, labels, space=space_path, trials=1, folds=1, jobs=1, log="none", out=run_path
        ).model()
    vectorizer = CountVectorizer(vocabulary=model[0].get_feature_names_out())
    return model, make_pipeline(vectorizer, TfidfTransformer(sublinear_tf=True), LinearSVC()).fit(texts, labels)


def measure_subset_evaluation(corpora: Path) -> Iterator[Row]:
    """Naive Bayes on five folds for each subset of a genetic search, against GAFeatureSelectionCV."""
    from sklearn_genetic import GAFeatureSelectionCV

    yield HEADER
    for name in CORPUS_NAMES:
        texts, labels = read_csv(corpora / name / "train.csv")
        X = SelectKBest(chi2, k=1000).fit_transform(CountVectorizer().fit_transform(texts), labels)
        _, y = np.unique(labels, return_inverse=True)
        selection, _ = Selection.from_sample(Sample.from_matrix(X, encode_one_hot(labels)), [100])
        peer = GAFeatureSelectionCV(
            MultinomialNB(),
            cv=FOLD_COUNT,
            scoring="accuracy",
            population_size=20,
            generations=2,
            max_features=100,
            verbose=False,
        )
        subset_count = evolve_subsets(selection)
        autofs_seconds, peer_seconds = measure_seconds(
            partial(evolve_subsets, selection), partial(peer.fit, X, y), repeats=1
        )
        peer_subset_count = len(peer.logbook.chapters["parameters"])
        yield format_comparison(name, autofs_seconds / subset_count, peer_seconds / peer_subset_count, unit="µs")


def evolve_subsets(selection: Selection) -> int:
    """Run NSGA-II, and return the number of subsets that it evaluated."""
    from autofs.methods.selectors._evolution import Nsga2Search
    from autofs.methods.selectors._fitness import NaiveBayesFitness

    seeds = [np.arange(size) for size in (20, 50, 100)]
    evolution = Nsga2Search(selection, NaiveBayesFitness(selection))
    return len(evolution.run(seeds, generations=10, population=200, crossover=0.3, mutation=0.9, starting_share=0.1))


def measure_trials(corpora: Path) -> Iterator[Row]:
    """288 recipes on five folds: the whole command with MLflow, against Optuna over a Pipeline with memory=.

    The peer logs nothing. Its first 2 trials fill its cache of counts, and its total is extrapolated from the next 12.
    """
    grid = [BASE_RECIPE | dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    recipes = [grid[index] for index in np.random.default_rng(0).permutation(len(grid))]
    warmup_recipes = list({recipe["terms"]: recipe for recipe in recipes}.values())
    options = ("--space", "space.toml", "--trials", len(recipes), "--folds", FOLD_COUNT, "--test-size", 0)
    yield HEADER
    for name in ("r8", "20ng"):
        corpus_path = corpora / name / "train.csv"
        with TemporaryDirectory() as directory:
            Path(directory, "space.toml").write_text(format_space(recipes))
            autofs_seconds = measure_search(corpus_path, *options, cwd=directory).seconds
            run_peer = partial(run_optuna_study, *read_csv(corpus_path), cache_directory=directory)
            cold_seconds, warm_seconds = measure_seconds(
                partial(run_peer, warmup_recipes), partial(run_peer, recipes[:PEER_TRIAL_COUNT]), repeats=1
            )
        peer_seconds = cold_seconds + warm_seconds / PEER_TRIAL_COUNT * (len(recipes) - len(warmup_recipes))
        yield format_comparison(name, autofs_seconds / len(recipes), peer_seconds / len(recipes))


def run_optuna_study(texts: list[str], labels: list[str], recipes: list[dict], cache_directory: str) -> None:
    import optuna

    def evaluate_trial(trial: optuna.Trial) -> float:
        recipe = {key: trial.suggest_categorical(key, values) for key, values in GRID.items()}
        pipeline = make_pipeline(
            CountVectorizer(ngram_range=(1, 2 if "pairs" in recipe["terms"] else 1), min_df=2),
            SelectKBest(chi2 if recipe["scorer"] == "chi2" else f_classif, k=recipe["k"]),
            TfidfTransformer(use_idf="idf" in recipe["weighting"], sublinear_tf="log" in recipe["weighting"]),
            CLASSIFIERS[recipe["classifier"]](),
            memory=cache_directory,
        )
        folds = StratifiedKFold(FOLD_COUNT)
        return cross_val_score(pipeline, texts, labels, cv=folds, n_jobs=count_usable_cores()).mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize")
    for recipe in recipes:
        study.enqueue_trial({key: recipe[key] for key in GRID})
    study.optimize(evaluate_trial, n_trials=len(recipes))


def measure_parallel_speedup(corpora: Path) -> Iterator[Row]:
    """The whole command for 30 default trials on trec, pinned to one core and then to two. Linux only."""

    def measure_on_cores(core_count: int) -> float:
        set_affinity = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:core_count])
        with TemporaryDirectory() as directory:
            search = measure_search(corpora / "trec/train.csv", "--trials", 30, cwd=directory, preexec_fn=set_affinity)
        return search.seconds

    yield "One core", "Two cores", "Times faster"
    serial_seconds = measure_on_cores(1)
    parallel_seconds = measure_on_cores(2)
    yield f"{serial_seconds:.0f} s", f"{parallel_seconds:.0f} s", f"{serial_seconds / parallel_seconds:.2f}"


class CommandCase(NamedTuple):
    label: str
    arguments: list[object]
    python_call: Callable[[], object] | None = None


def measure_commands(corpora: Path) -> Iterator[Row]:
    """Each command and its Python equivalent, whose imports are not timed. Models have 100 terms."""
    options = ("--space", "quick", "--trials", 3, "--out", "run", "--log", "none")
    yield "Corpus", "Work", "Command", "Python"
    for name in ("sms", "20ng"):
        with TemporaryDirectory() as directory:
            measure_search(corpora / name / "train.csv", *options, cwd=directory)
            for case in list_command_cases(Path(directory), corpora / name):
                run_command = partial(harness.run_cli, *case.arguments, cwd=directory)
                timings = measure_seconds(*filter(None, [run_command, case.python_call]), repeats=2)
                yield name, case.label, f"{timings[0]:.2f} s", f"{timings[1]:.2f} s" if case.python_call else ""


def list_command_cases(working_directory: Path, corpus_directory: Path) -> list[CommandCase]:
    """Return the cases in an order in which `export` writes the model that later ones read."""
    run = working_directory / "run"
    model = working_directory / "model.pkl"
    train = corpus_directory / "train.csv"
    test = corpus_directory / "test.csv"
    texts, _ = read_csv(test)
    single_row = harness.write_csv(working_directory / "single_row.csv", [(texts[0], "")])
    return [
        CommandCase("`--help`", ["--help"]),
        CommandCase("`front`", ["front", run], lambda: autofs.load(run).front),
        CommandCase(
            "`export`",
            ["export", run, "--max-features", 100, "-o", model],
            lambda: autofs.load(run).export(model, max_features=100),
        ),
        CommandCase(
            "`predict`, one row", ["predict", model, single_row], lambda: autofs.load(model).predict(texts[:1])
        ),
        CommandCase("`predict`, test file", ["predict", model, test], lambda: autofs.load(model).predict(texts)),
        CommandCase("`evaluate`", ["evaluate", model, test], lambda: autofs.evaluate(model, test)),
        CommandCase("`explain`", ["explain", model], lambda: autofs.explain(model)),
        CommandCase("`retrain`", ["retrain", model, test, "-o", "new.pkl"], lambda: autofs.retrain(model, test)),
        CommandCase("`inspect`", ["inspect", train], lambda: read_corpus(train)),
        CommandCase("`score`", ["score", train], lambda: score_terms(read_corpus(train), list(SCORERS))),
    ]


def measure_first_run(corpora: Path) -> Iterator[Row]:
    """Eight default trials on sms with an empty Numba cache, and then with a full one."""
    yield "First", "Later", "More"
    with TemporaryDirectory() as directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(directory, "kernels"))}
        run_search = partial(measure_search, corpora / "sms/train.csv", "--trials", 8, cwd=directory, env=environment)
        cold_seconds = run_search().seconds
        warm_seconds = run_search().seconds
    yield f"{cold_seconds:.0f} s", f"{warm_seconds:.0f} s", f"{cold_seconds - warm_seconds:.0f} s"


BENCHMARKS = {
    "counting": measure_counting,
    "scoring": measure_scoring,
    "predicting": measure_prediction,
    "subsets": measure_subset_evaluation,
    "trials": measure_trials,
    "cores": measure_parallel_speedup,
    "commands": measure_commands,
    "first_run": measure_first_run,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    harness.main(__doc__, BENCHMARKS)
