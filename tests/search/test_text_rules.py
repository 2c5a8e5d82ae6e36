import pytest

from autofs.corpus import from_memory
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.trial_runner import TrialTask
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

PAGE = "<title>heading</title><meta name=keywords content=keyword><script>code</script><p>visible</p>"


def fit_first_recipe(space, texts):
    """Return the plan, and the model of the space's first recipe on every term that it allows."""
    rows = [f"{text} {'a' * (row + 1)}" for row, text in enumerate(texts * 6)]
    corpus = from_memory(rows, ["yes", "no"] * (len(rows) // 2))
    plan = SearchPlan.from_corpus(corpus, None, SearchConfig(space=space, test_size=0, folds=2))
    evaluator = Evaluator(plan.dataset_spec.build_dataset())
    recipe = plan.space.find_nearest_recipe({})
    ((_, model),) = evaluator.refit(recipe, evaluator.validate(TrialTask(0, recipe, sizes=(recipe["k"],))).candidates)
    return plan, model


@pytest.mark.parametrize(
    ("lines", "texts", "terms"),
    [
        ("", ["The geese", "ran"], {"the", "geese", "ran"}),
        ('[text]\nstop_words = "english"', ["The geese", "ran"], {"geese", "ran"}),
        ('[text]\nstop_words = "list.txt"', ["The geese", "ran"], {"the", "ran"}),
        ('[text]\nstop_words = ["RAN"]', ["The geese", "ran"], {"the", "geese"}),
        ('[text]\ndictionary = "list.txt"', ["The geese", "ran"], {"geese"}),
        ('terms = "stems"', ["geese", "running"], {"gees~", "run~"}),
        ('terms = "stems"\n[text]\nlanguage = "german"', ["Katzen", "laufen"], {"katz~", "lauf~"}),
        ('terms = "stems"\n[text]\nroots = "lemmas"', ["geese", "ran"], {"goose~", "run~"}),
        ('terms = "stems"\n[text]\nroots = "lemmas"\nlanguage = "id"', ["membaca", "menulis"], {"baca~", "tulis~"}),
        ('[text]\nstrip = "urls"', ["see https://example.org/page", "ran"], {"see", "ran"}),
        ('terms = "words+shapes"', ["to to me@example.org", "ran"], {"to", "<EMAIL>", "ran"}),
        ('terms = "words+shapes"\n[text]\nstrip = "emails"', ["to to me@example.org", "ran"], {"to", "ran"}),
        ('[text]\nstrip = "numbers"', ["12 mp3", "ran"], {"mp3", "ran"}),
        ('terms = "words+signs"\n[text]\nstrip = "punctuation"', ["yes! $$", "ran?"], {"yes", "$", "ran", "<SPACE>"}),
        (
            'min_df = 1\n[text]\nhtml = ["title", "meta"]',
            [PAGE, "<title>other</title>"],
            {"heading", "keyword", "other"},
        ),
        ('[text]\nhtml = "text"', [PAGE, "<title>other</title>"], {"visible"}),
        ("min_df = 7", ["the geese", "the end"], {"the"}),
        ("max_df = 0.5", ["the geese", "the end"], {"geese", "end"}),
    ],
)
def test_text_options_determine_vocabulary(lines, texts, terms, write_space, tmp_path):
    (tmp_path / "list.txt").write_text("Geese\n")
    _, model = fit_first_recipe(write_space(f'extends = "filters"\n{lines}'), texts)
    assert set(model.counter.terms) == terms
    # The saved model reads new texts by the same rules.
    assert model.counter.count([f"{text} b" for text in texts])[0].sum(axis=0).all()


def test_length_features_add_two_values_and_no_terms(write_space):
    _, model = fit_first_recipe(write_space('extends = "filters"\nlength_features = true'), ["geese", "ran"])
    assert (len(model.counter.terms), model.transform(["geese"]).shape[1]) == (2, 4)


def test_only_language_skips_and_counts_other_training_rows(write_space):
    english = ["I would like to return this jacket because it is too small", "Where is the parcel that I ordered"]
    german = ["Ich möchte diese Jacke zurückgeben, weil sie zu klein ist", "Wo ist das Paket, das ich bestellt habe"]
    plan, model = fit_first_recipe(
        write_space('extends = "filters"\n[text]\nonly_language = "en"'), [*english, *german, "ok", "12"]
    )
    assert plan.train.skipped == {"another language": 12}
    assert {"jacket", "jacke", "ok"} & set(model.counter.terms) == {"jacket", "ok"}
