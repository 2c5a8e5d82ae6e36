import pytest

import autofs
from autofs.api.callbacks import LoggingCallback
from autofs.api.messages import OptionTranslator, translate_options

KEYWORDS = ("max_features", "time", "text", "label", "header", "space", "resume", "tracking_uri")
TRANSLATOR = OptionTranslator({name: name for name in KEYWORDS} | {"group": "groups"})
TEXTS = ["a", "b"]
LABELS = ["x", "y"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Raise --max-features.", "Raise max_features."),
        ("The run's --time is short, and the model's too.", "The run's time is short, and the model's too."),
        ("It needs about --time 2.5.", "It needs about time=2.5."),
        ("Names (--no-header overrides this).", "Names (header=False overrides this)."),
        ("Pass --header, or add --resume.", "Pass header=True, or add resume=True."),
        ("--group: no column '--group'.", "groups: no column '--group'."),
        ("As in --text 'a --time' --text 2.", "As in text=['a --time', 2]."),
        ("""As in --label 'it'"'"'s'.""", """As in label="it's"."""),
        ("Try --space quick, or --space files.", "Try space='quick', or space files."),
    ],
)
def test_translator_replaces_options_with_keywords(message, expected):
    assert TRANSLATOR.translate(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "The label 'use --time 5' is rare.",
        """The label "it's --time" is rare.""",
        r"""The label '\'" --time 5' is rare.""",
        "Cannot read /data/--time/a--text.csv, --text.csv or --label/x.",
        "Run `autofs export --max-features 5`.",
        "Send it with: autofs log 'my run' --tracking-uri sqlite:///a.db",
        "--timeout and --overwrite are not keywords.",
    ],
)
def test_translator_preserves_quotes_paths_and_commands(message):
    assert TRANSLATOR.translate(message) == message


def test_error_preserves_path_argument_with_spaces(tmp_path):
    with pytest.raises(autofs.InputError, match="a --time 5 b"):
        autofs.optimize(tmp_path / "a --time 5 b.csv")


def test_optimize_error_names_keyword():
    with pytest.raises(autofs.InputError, match=r"^max_features must be at least 1"):
        autofs.optimize(TEXTS, LABELS, max_features=0)


@pytest.mark.parametrize(("name", "value"), [("random_state", -1), ("cv", 0), ("max_features", 0)])
def test_estimator_error_names_parameter(name, value):
    with pytest.raises(autofs.InputError, match=f"^{name} "):
        autofs.AutoFSClassifier(**{name: value}).fit(TEXTS, LABELS)


def test_callback_warning_names_keyword():
    @translate_options()
    def build_callback(time=None):
        return LoggingCallback()

    with pytest.warns(UserWarning, match=r"^Raise time\.$"):
        build_callback().on_warning("Raise --time.")
