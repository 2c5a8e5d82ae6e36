import json
import re
from pathlib import Path

import pytest

from autofs.errors import InputError
from autofs.features import TermKind, parse_kinds
from autofs.methods import list_methods
from autofs.search.space.loading import load_space

MANUAL = (Path(__file__).parents[2] / "docs" / "search-spaces.md").read_text(encoding="utf-8")
SCORER_SOURCE = re.search(r"```python\n(# my_scorer.py.*?)```", MANUAL, re.DOTALL)[1]


def test_load_space_overrides_and_extends_base(write_space):
    space = load_space(
        write_space(
            'extends = "quick"\nk = 7\n[add]\nscorer = "gini"\n[settings.logistic]\nC = 9\n[[start]]\nscorer = "gini"'
        )
    )
    assert space.choices["scorer"] == [*load_space("quick").choices["scorer"], "gini"]
    first = space.get_starting_recipes("terms")[0]
    assert (first["scorer"], first["k"], first["logistic.C"]) == ("gini", 7, 9)


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL))
def test_load_space_accepts_documented_examples(example, write_space, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "autofs.methods.registry._METHODS", {(method.kind, method.name): method for method in list_methods()}
    )
    (tmp_path / "my_scorer.py").write_text(SCORER_SOURCE)
    if "entry-points" not in example:
        assert load_space(write_space(example)).get_starting_recipes("terms")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scorers = ["ig"]', "no key 'scorers'. Did you mean 'scorer'?"),
        ('scorer = ["chi"]', "Did you mean 'chi2'?"),
        ('terms = ["words+pair"]', "Did you mean 'pairs'?"),
        ('norm = "L2"', "Choose from: length, l2"),
        ('extends = "quik"', "Did you mean 'quick'?"),
        ('extends = "space.toml"', "extends itself"),
        ("k = [0]", "k takes whole numbers from 1"),
        ("k = []", "k lists nothing"),
        ("max_df = 50", "max_df takes fractions"),
        ('distil = "yes"', "true or false"),
        ("k = [1", "not a TOML file"),
        ("[settings.logistc]\nC = 1", "Did you mean 'logistic'?"),
        ("[settings.ga]\ngeneration = 1", "Did you mean 'generations'?"),
        ("[settings.logistic]\nC = -1", "logistic's C takes values like"),
        ("[settings.ga]\npopulation = 2.5", "ga's population takes values like"),
        ('[text]\nstopwords = "english"', "Did you mean 'stop_words'?"),
        ('[text]\nstrip = "url"', "Did you mean 'urls'?"),
        ('[text]\ndictionary = "absent.txt"', "Cannot read the word list"),
        ('imports = ["absent.py"]', "absent.py to import"),
        ('reducer = "lsa"\nclassifier = "multinomial-nb"', "values that are not negative"),
        ('selector = "pos-neg"\nscorer = "chi2"', "need a signed scorer"),
    ],
)
def test_load_space_reports_invalid_value(text, message, write_space):
    with pytest.raises(InputError, match=re.escape(message)):
        load_space(write_space(text))


def test_imported_scorer_is_registered_in_workers(autofs, tickets, write_space, tmp_path):
    (tmp_path / "my_scorer.py").write_text(SCORER_SOURCE)
    space = write_space('extends = "filters"\nimports = ["my_scorer.py"]\nscorer = "jaccard"\nk = 20')
    options = "--trials", 1, "--folds", 1, "--jobs", 1, "--log", "none", "--json"
    front = json.loads(autofs("optimize", tickets, "--space", space, *options).stdout)["front"]
    assert {point["recipe"]["scorer"] for point in front} == {"jaccard"}
    assert front[-1]["score"] > 0.5


def test_entry_point_registers_scorer(run_cli_process, tickets, tmp_path):
    """`python -method` puts the working directory on the path, so a package's metadata there counts as installed."""
    (tmp_path / "my_scorer.py").write_text(SCORER_SOURCE)
    metadata = tmp_path / "mine-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[autofs.methods]\nmine = my_scorer\n")
    output = json.loads(
        run_cli_process("compare", tickets, "--method=jaccard", "--k=20", "--jobs=1", "--no-log", "--json").stdout
    )
    assert output["corpora"][0]["results"]["jaccard"]["mean"] > 0.5


def test_import_option_registers_scorer(autofs, tmp_path):
    (tmp_path / "my_scorer.py").write_text(SCORER_SOURCE)
    (tmp_path / "rows.csv").write_text("text,label\nred sky,a\nred sea,a\nblue sea,b\nblue wave,b\n")
    output = json.loads(autofs("score", "rows.csv", "--import=my_scorer.py", "--scorer=jaccard", "--json").stdout)
    assert output["jaccard"] == pytest.approx({"red": 1, "blue": 1, "sky": 1 / 2, "wave": 1 / 2, "sea": 1 / 3})


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ('[text]\nlanguage = "german"', True),
        ('[text]\nroots = "lemmas"', True),
        ('terms = "words"\n[text]\nlanguage = "german"', False),
        ("", False),
    ],
)
def test_stemmer_settings_add_stems_unless_terms_is_set(document, expected, tmp_path):
    (tmp_path / "space.toml").write_text(document)
    assert ("stems" in load_space(tmp_path / "space.toml").choices["terms"][0]) is expected


def test_all_preset_searches_stems():
    assert any(TermKind.STEMS in parse_kinds(terms) for terms in load_space("all").choices["terms"])
