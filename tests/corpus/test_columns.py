import pytest

from autofs.errors import InputError

CELLS = {
    "n": lambda index, text, label: index,
    "uid": lambda index, text, label: f"a{index * 7919:x}-{index}",
    "text": lambda index, text, label: text,
    "long": lambda index, text, label: f"{text}. " * 3,
    "short": lambda index, text, label: text[3:22],
    "label": lambda index, text, label: label,
    "code": lambda index, text, label: ord(label[0]) - 97,
    "other": lambda index, text, label: ["low", "high"][index % 2],
    "stars": lambda index, text, label: index % 5 + 1,
    "split": lambda index, text, label: ["train", "test"][index % 2],
    "same": lambda index, text, label: "NO_QUERY",
    "date": lambda index, text, label: f"Mon Apr {index % 3 + 10} 22:19:45 PDT 2009",
    "url": lambda index, text, label: f"https://example.org/a/rather/long/address/of/the/page/number/{index}",
    "amount": lambda index, text, label: index / 37,
}


@pytest.fixture
def build_table(rows):
    def build_rows(layout):
        names, kinds = zip(*(part.rpartition("=")[::2] for part in layout.split(",")), strict=True)
        body = [[CELLS[kind](index, *row) for kind in kinds] for index, row in enumerate(rows)]
        return [names, *body] if any(names) else body

    return build_rows


@pytest.mark.parametrize(
    ("layout", "text", "label"),
    [
        ("=n,Utterance=text,Queue=label", ["Utterance"], "Queue"),
        ("id=uid,page=url,blurb=text,dept=label,part=split", ["blurb"], "dept"),
        ("Class Index=code,Title=short,Description=long", ["Title", "Description"], "Class Index"),
        ("title=short,text=long,subject=other,date=date,label=code", ["title", "text"], "label"),
        (
            "tweet_id=n,airline_sentiment=label,airline_sentiment_confidence=amount,airline=other,text=text",
            ["text"],
            "airline_sentiment",
        ),
        ("textID=uid,text=text,selected_text=short,sentiment=label", ["text"], "sentiment"),
        ("Id=n,Helpful=other,Score=stars,Summary=short,Text=long", ["Text"], "Score"),
        ("instruction=text,intent=label,response=long", ["instruction"], "intent"),
        ("reviewText=text,overall=stars,reviewTime=date", ["reviewText"], "overall"),
        ("words=text,dept_code=code,dept=label", ["words"], "dept"),
        ("code,n,date,same,uid,text", ["column 6"], "column 1"),
        ("code,short,long", ["column 2", "column 3"], "column 1"),
    ],
)
def test_columns_are_inferred(read, build_table, layout, text, label):
    corpus = read(build_table(layout))
    assert (list(corpus.text_columns), corpus.label_column, len(corpus)) == (text, label, 36)


def test_ambiguous_label_lists_choices(read, build_table):
    tickets = build_table("Body=text,Queue=label,Priority=other")
    with pytest.raises(InputError, match=r"'Queue' \('billing'.*'Priority'.*--label"):
        read(tickets)
    assert read(tickets, label="priority").classes == read(tickets, label="3").classes == ("high", "low")
    assert read(tickets, group="Priority").label_column == "Queue"


def test_ambiguous_text_lists_choices(read, build_table, rows):
    sentence_pairs = build_table("premise=text,hypothesis=text,label=label")
    with pytest.raises(InputError, match=r"'premise', 'hypothesis'.*--text"):
        read(sentence_pairs)
    assert read(sentence_pairs, text=("1", "hypothesis")).texts[0] == f"{rows[0][0]}\n{rows[0][0]}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "lable"}, "Did you mean 'label'"),
        ({"text": "9"}, "1 to 2"),
        ({"text": "1", "label": "1"}, "both"),
    ],
)
def test_invalid_column_options_are_refused(read, build_table, options, message):
    with pytest.raises(InputError, match=message):
        read(build_table("text=text,label=label"), **options)


@pytest.mark.parametrize("kind", ["n", "uid", "long", "amount"])
def test_id_or_text_as_label_is_refused(read, build_table, kind):
    with pytest.raises(InputError, match="looks like an id, an amount or free text"):
        read(build_table(f"text=text,label={kind}"))


def test_indicator_columns_are_multilabel(read, rows):
    table = [("id", "comment_text", "toxic", "threat", "insult")]
    table += [
        (index, text, index % 2, int(index % 3 == 0), int(index == 1 or index == 5))
        for index, (text, _) in enumerate(rows)
    ]
    corpus = read(table)
    assert corpus.labels[:4] == [("threat",), ("insult", "toxic"), (), ("threat", "toxic")]
    assert read(table, like=corpus).digest == corpus.digest
    assert read(table, label="toxic").classes == ("0", "1")
    assert read(table, label="toxic,threat").classes == ("threat", "toxic")


def test_columns_follow_training_corpus(read, build_table):
    train = read(build_table("a=short,b=long,Queue=label,Priority=other"), text="a", label="Queue")
    test = read([("Priority", "queue", "B", "A"), ("low", "BILLING", "a longer text", "short")], like=train)
    assert (test.texts, test.labels) == (["short"], [("billing",)])


@pytest.mark.parametrize(
    "dates",
    [
        ["10", "9", "100", "10"],
        ["2024-02-01", "2023-12-31T23:00:00Z", "2024-02-01 10:00", "2024-02-01"],
        ["01/02/2024", "31/01/2024", "02/02/2024", "1/2/2024"],
        ["02/01/2024", "01/31/2024", "02/02/2024 9:00 PM", "2/1/2024"],
        ["1 Feb 2024", "Mon Apr 06 22:19:45 PDT 2009", "March 3, 2024", "1 Feb 2024"],
    ],
)
def test_order_by_ranks_dates(read, dates):
    table = [("text", "label", "when"), *zip("abcde", "xyxyx", [*dates, ""], strict=True)]
    corpus = read(table, order_by="when")
    assert (corpus.order.tolist(), corpus.skipped) == ([1, 0, 2, 1], {"no date": 1})


def test_ambiguous_dates_are_refused(read):
    table = [("text", "label", "when"), ("a", "x", "01/02/2024"), ("b", "y", "02/01/2024")]
    with pytest.raises(InputError, match="--date-format"):
        read(table, order_by="when")
    assert read(table, order_by="when", date_format="%d/%m/%Y").order.tolist() == [1, 0]
    with pytest.raises(InputError, match="'soon'"):
        read([*table, ("c", "x", "soon")], order_by="when")


def test_file_without_labels_is_refused_for_testing(read, build_table):
    train = read(build_table("keyword=other,text=text,target=code"))
    with pytest.raises(InputError, match="no labels"):
        read(build_table("keyword=other,text=text"), like=train)


def test_headerless_user_names_are_not_joined(read, rows):
    corpus = read(
        [
            (label, f"Ann Lee{chr(97 + index % 26)}{chr(97 + index // 26)}", text)
            for index, (text, label) in enumerate(rows)
        ]
    )
    assert corpus.text_columns == ("column 3",)


def test_sparse_label_without_alternative_is_read(read, rows):
    corpus = read([("text", "label"), *((text, label * (index < 9)) for index, (text, label) in enumerate(rows))])
    assert (len(corpus), corpus.skipped) == (9, {"no label": 27})


def test_leak_note_needs_the_label_in_a_joined_column(read, rows):
    table = [("subject", "body", "label"), *((f"[{label}] {text[:14]}", text * 2, label) for text, label in rows)]
    assert read(table).leaking_columns == ["subject"]
    assert read(table, text=("subject", "body")).leaking_columns == []
    table[1:] = [(f"billing or delivery or account: {text}", text * 2, label) for text, label in rows]
    assert read(table).leaking_columns == []
