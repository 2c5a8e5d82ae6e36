import csv
import json
import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest

from autofs.metrics import summarize_predictions
from autofs.records.front import select_compact_point
from autofs.records.recipe import Recipe
from autofs.records.run import TeacherScore
from autofs.records.test_report import TestReport
from autofs.records.trial import Candidate, Point, Trial
from autofs.reporting.html import write_report
from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.runtime.weighter import Weighter
from autofs.storage.run_directory import RunDirectory

MARKUP = [
    "</script><b>x",
    "<img src=x onerror=document.title=1>",
    "<!--<script>",
    "<a href=x>%{x}&amp;$x$",
    "__proto__",
]


@pytest.fixture
def run(tickets_run, tmp_path):
    return RunDirectory.open(shutil.copytree(tickets_run, tmp_path / "my run"))


def build_diagonal_model(classes, terms, multilabel):
    """Term i favors class i modulo the class count, with a weight that decreases with i."""
    class_count = len(classes)
    weights = np.eye(class_count, dtype=np.float32)[np.arange(len(terms)) % class_count]
    scoring = LinearMap(weights * np.linspace(2, 1, len(terms))[:, None])
    classifier = Classifier(scoring, classes, multilabel, np.zeros(class_count), 1.0, np.zeros(class_count))
    metadata = ModelMetadata(example_words={terms[0]: [classes[1]]}, stability=[0.2] + [1.0] * (len(terms) - 1))
    return Model(TermCounter(terms, TextRules()), Weighter(), None, classifier, metadata=metadata)


@pytest.fixture
def create_run(tmp_path, released_run):
    """Creates a run whose only point is a diagonal model."""

    def create(classes, terms, multilabel=False, has_test_set=True, is_finished=True):
        class_counts = dict.fromkeys(classes, 9)
        metadata = replace(
            released_run.metadata,
            classes=classes,
            multilabel=multilabel,
            corpus=replace(
                released_run.metadata.corpus, name=classes[0], text_columns=classes[:1], class_counts=class_counts
            ),
            train_row_count=99,
            test_row_count=len(classes) if has_test_set else 0,
            metric_name=f"f1:{classes[0]}",
        )
        run = RunDirectory.create(tmp_path, metadata)
        size = len(terms)
        point = Point("0-1", 0, size, size, 0.5, Recipe.from_choices(), 0.25)
        if has_test_set:
            y_true = np.eye(len(classes), dtype=bool)
            y_pred = y_true[[1, *range(1, len(classes))]]
            report = TestReport.from_dict(summarize_predictions(y_true, y_pred, classes, multilabel))
            point = replace(point, test_score=0.6, test_interval=(0.4, 0.7), test_report=report)
        run.add_trial(Trial(0, point.recipe, "complete", [Candidate(0, 1, size, size, 0.5, [0.5])], origin="start"))
        run.add_point(point, build_diagonal_model(classes, terms, multilabel))
        if is_finished:
            run.add_result(replace(released_run.result, front=[point], baseline=None, majority_score=0.1))
        return run

    return create


@pytest.fixture(scope="module")
def page():
    """Shared by all tests, because a new page takes seconds to compile Plotly."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


@pytest.fixture
def open_report(page):
    """Opens a run's report offline, and fails on any error or request.

    Loading Plotly takes most of the time, so without `navigates` the report is written into the current window,
    which keeps the previous report's Plotly and path.
    """
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "request": lambda request: request.url.partition("#")[0].endswith("report.html") or errors.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_page(run, navigates=False):
        path = write_report(run)
        if navigates or not page.evaluate("'Plotly' in window"):
            page.goto(path.as_uri())
        else:
            page.evaluate("history.replaceState(null, '', location.pathname)")
            html = path.read_text("utf-8")
            plotly_start = html.index("<script>")
            page.set_content(html[:plotly_start] + html[html.index("</script>", plotly_start) + len("</script>") :])
        return page

    yield open_page
    page.evaluate("new Promise(requestAnimationFrame)")  # so that late events arrive
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not errors


def read_report_data(run):
    return json.loads(re.search(r'application/json">(.*?)</script>', write_report(run).read_text("utf-8"))[1])


def test_report_contains_the_front_and_no_document(run, tickets):
    data = read_report_data(run)
    assert [point["test_score"] for point in data["front"]] == [point.test_score for point in run.front]
    small = run.select_point(max_features=50)
    point_data = data["front"][run.front.index(small)]
    assert [term["name"] for term in point_data["listed_terms"]] == sorted(run.load_model(small).counter.terms)
    assert point_data["term_weights"]
    best = max(candidate.score for trial in run.trials.values() for candidate in trial.candidates)
    assert data["progress"]["lines"][-1]["score"][-1] == best
    serialized = json.dumps(data, ensure_ascii=False).casefold()
    with tickets.open(encoding="utf-8") as file:
        assert not [text for text, _ in csv.reader(file) if len(text.split()) > 3 and text.casefold() in serialized]


def test_report_lists_top_terms_per_class_of_a_large_model(create_run):
    point = read_report_data(create_run([f"c{i}" for i in range(77)], [f"t{i}" for i in range(5000)]))["front"][0]
    terms = [term["name"] for term in point["listed_terms"]]
    assert terms == sorted(f"t{i}" for i in range(77 * 6))
    assert all(class_index == int(terms[index][1:]) % 77 for class_index, index, _ in point["term_weights"])


def test_report_lists_a_term_only_under_classes_that_it_makes_likelier(create_run):
    run = create_run(list("abc"), ["card", "unused"])
    model = run.load_model(run.select_point())
    model.classifier.scoring = LinearMap(np.array([[3, 2, -5], [0, 0, 0]], np.float32), np.array([0, 2.0, -9]))
    run.add_point(run.select_point(), model)
    with_term, without_term = model.pipeline().predict_proba(["card", "zzz"])
    assert (with_term > without_term).tolist() == [True, False, False]
    assert read_report_data(run)["front"][0]["term_weights"] == [[0, 0, 3.0]]


def test_report_lists_no_term_of_a_baseline_that_reads_single_texts(released_run):
    assert released_run.baseline.recipe["min_df"] == 1
    assert read_report_data(released_run)["baseline"]["listed_terms"] == []


@pytest.mark.browser
def test_report_selects_a_clicked_point(run, open_report):
    page = open_report(run, navigates=True)
    index = 6
    point = run.front[index]
    assert "compact" in page.inner_text("#point-title")
    box = page.locator("#front .scatterlayer .trace").last.locator(".point").nth(index).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector("#front .hovertext")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_selector(f"#point-title:has-text('Point {index}:')")

    page.locator(".terms button").evaluate_all("buttons => buttons.forEach((button) => button.click())")
    assert set(page.locator(".term code").all_text_contents()) == set(run.load_model(point).counter.terms)
    assert point.recipe["classifier"] in page.inner_text(".recipe")
    assert shlex.split(page.inner_text(".command code"))[1:5] == ["export", run.path.as_posix(), "--point", str(index)]
    cells = [row.locator("td").all_text_contents()[1:] for row in page.locator("#confusion tbody tr").all()]
    expected = np.zeros((len(run.metadata.classes),) * 2, int)
    for cell in point.test_report.confusion_cells:
        expected[cell.true_index, cell.predicted_index] = cell.row_count
    assert [[int(cell or 0) for cell in row] for row in cells] == expected.tolist()
    assert page.locator("#choices td.best").count() > 0
    assert page.locator("#progress .trace").count() > 0
    page.click("#larger")
    assert page.inner_text("#point-title").startswith(f"Point {index + 1}")
    page.select_option("#picker", index=len(run.front))
    assert page.inner_text("#point-title").startswith("Baseline")


def update_model(run, **rules):
    point = run.select_point()
    model = run.load_model(point)
    model.counter = replace(model.counter, rules=TextRules(**rules))
    run.add_point(point, model)


@pytest.mark.browser
def test_report_text_box_answers_as_the_model_does(create_run, open_report):
    run = create_run(MARKUP, ["card", "ref*", "my card", "`", "<DD>", "<"])
    pipeline = run.load_model(run.select_point()).pipeline()
    page = open_report(run)
    for text, terms in [("My CARD", ["card", "my card"]), ("<b>refund `12", ["ref*", "`", "<DD>", "<"]), ("x", [])]:
        page.fill("#text-input", text)
        assert page.text_content("#answer strong") == pipeline.predict([text])[0]
        assert page.locator("#answer .term").all_text_contents() == terms
        assert page.locator("#answer td").nth(1).text_content() == f"{pipeline.predict_proba([text]).max():.3f}"
    assert page.locator("main :is(img, b, a, script)").count() == 0


@pytest.mark.browser
def test_report_shows_coverage_and_teacher(run, open_report):
    run.add_teacher_score(TeacherScore(0.987, None))
    page = open_report(run)
    assert "0.987" in page.inner_text("#teacher-note")
    assert "teacher, validated 0.987" in page.text_content("#front")
    coverage = select_compact_point(run.front).test_report.coverage
    assert page.evaluate("document.getElementById('coverage').data[0].y") == [accuracy for _, _, accuracy in coverage]


def test_report_embeds_no_classifier_with_banned_words(create_run):
    run = create_run(list("ab"), ["card", "refund"])
    update_model(run, banned=["zebrafish"])
    assert "banned words" in read_report_data(run)["front"][0]["classifier"]["reason"]
    assert "zebrafish" not in write_report(run).read_text("utf-8")


def test_report_embeds_no_classifier_of_format_1_or_over_size_limit(released_run, create_run):
    assert all("code" not in point["classifier"] for point in read_report_data(released_run)["front"])
    run = create_run([f"c{i}" for i in range(77)], [f"t{i}" for i in range(5000)])
    assert "too large" in read_report_data(run)["front"][0]["classifier"]["reason"]


@pytest.mark.browser
def test_report_escapes_markup_in_labels_and_terms(create_run, open_report):
    page = open_report(create_run([*MARKUP, "\x1b[2J\u202e"], [*MARKUP, "'''"]))
    assert page.locator(".class > strong").all_text_contents() == [*MARKUP, "\\u001b[2J\\u202e"]
    assert page.locator(".term code").all_text_contents() == [*MARKUP, "'''"]
    assert page.inner_text(".term.unstable small") == MARKUP[1]
    assert page.locator("#confusion td:first-child").all_text_contents()[:-1] == MARKUP
    assert page.text_content("#front .ytitle") == f"f1:{MARKUP[0]}"
    assert page.title() == f"{MARKUP[0]} · autofs"
    assert page.locator("main :is(img, b, a, script)").count() == 0


@pytest.mark.browser
@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ({"multilabel": True}, "Per-class test metrics", "Confusion matrix"),
        ({"has_test_set": False}, "There is no test set", "Per-class"),
        ({"has_test_set": False, "is_finished": False}, "has not finished", "Majority class"),
    ],
)
def test_report_omits_unavailable_scores(create_run, open_report, options, present, absent):
    text = open_report(create_run(["a", "b"], ["x", "y"], **options)).inner_text("main")
    assert present in text
    assert "25%" in text
    assert not re.search(f"{absent}|undefined|NaN|null|false", text)


@pytest.mark.browser
def test_report_recommends_a_point_and_explains_its_methods(released_run, open_report):
    page = open_report(released_run)
    point = released_run.select_point(smallest_good=True)
    assert f"point {released_run.front.index(point)}" in page.inner_text("#recommendation")
    assert "Too few rows" in page.inner_text("#notices")
    assert "Too few rows" in page.inner_text("#point")
    assert "trust the test" not in page.inner_text("main")
    assert point.recipe.get_method("classifier").description.split("`")[0][:30] in page.inner_text(".recipe")
    assert f"baseline, validated {released_run.baseline.score:.3f}" in page.text_content("#front")
    get_min_size = "document.getElementById('front').layout.xaxis.range[0]"
    min_size = page.evaluate(get_min_size)
    page.click("#zoom")
    assert page.evaluate(get_min_size) > min_size


@pytest.mark.browser
def test_report_rounds_ties_as_the_terminal_does(create_run, open_report):
    run = create_run(["a", "b"], ["x", "y"], has_test_set=False)
    run.add_result(replace(run.result, front=[replace(run.select_point(), score=0.8125)], majority_score=0.1875))
    assert open_report(run).locator(".card strong").all_text_contents() == [f"{0.8125:.3f}", f"{0.1875:.3f}"]


@pytest.mark.browser
def test_url_fragment_selects_a_point(released_run, open_report):
    page = open_report(released_run)
    page.select_option("#picker", index=0)
    assert page.url.endswith("#point=0")
    page.goto(f"{(released_run.path / 'report.html').as_uri()}#point=0")
    assert page.inner_text("#point-title") == "Point 0: 1 term + length"
    assert page.locator(".term.length").count() > 0
    page.evaluate("location.hash = 'point=baseline'")
    page.wait_for_selector("#point-title:has-text('Baseline')")


@pytest.mark.browser
def test_phone_layout_is_dark_keeps_row_names_and_scrolls_over_charts(create_run, page):
    run = create_run([f"class-{index}" for index in range(20)], ["x", "y"])
    viewport = {"width": 390, "height": 800}
    with page.context.browser.new_page(viewport=viewport, has_touch=True, is_mobile=True, color_scheme="dark") as phone:
        phone.goto(write_report(run).as_uri(), timeout=120_000)
        assert phone.evaluate("document.documentElement.scrollWidth") == 390
        chart_background = phone.evaluate("document.getElementById('front').layout.paper_bgcolor")
        assert max(bytes.fromhex(chart_background[1:])) < 64

        row_name = phone.locator("#confusion td").first
        left = row_name.bounding_box()["x"]
        assert phone.locator("#confusion").evaluate("matrix => (matrix.scrollLeft = 200, matrix.scrollLeft)") == 200
        assert row_name.bounding_box()["x"] == left
        assert phone.locator("#confusion td").nth(1).bounding_box()["width"] >= 24

        phone.locator("#front").evaluate("chart => chart.scrollIntoView()")
        offset = phone.evaluate("scrollY")
        session = phone.context.new_cdp_session(phone)
        for event, y in [("touchStart", 350), ("touchMove", 300), ("touchMove", 250), ("touchMove", 150)]:
            session.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": [{"x": 220, "y": y}]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        phone.wait_for_function(f"() => scrollY > {offset + 100}")


@pytest.mark.browser
def test_export_command_works_from_any_directory_and_stores_no_path(released_run, open_report, autofs, tmp_path):
    run = RunDirectory.open(shutil.copytree(released_run.path, tmp_path / "Ann's $HOME é%20" / "my run"))
    page = open_report(run, navigates=True)
    _, *arguments = shlex.split(page.text_content(".command code"))
    assert arguments[1] == run.path.as_posix()
    autofs(*arguments)
    assert (tmp_path / "model.pkl").is_file()
    assert tmp_path.name not in (run.path / "report.html").read_text("utf-8")

    page.goto(shutil.copy(run.path / "report.html", tmp_path / "report.html").as_uri())
    assert shlex.split(page.text_content(".command code"))[2] == "./my run"
    assert "outside its run directory" in page.inner_text("#point")


@pytest.mark.browser
def test_report_attributes_the_front_to_trial_sources(create_run, open_report):
    page = open_report(create_run(["a", "b"], ["x", "y"]))
    rows = [row.locator("td").all_text_contents() for row in page.locator("#contributions tbody tr").all()]
    assert rows == [["Starting recipes", "1", "1 of 1", "–"], ["Genetic selectors", "0", "0 of 1", "none"]]
