import pytest

from autofs.search.space import pattern_check


@pytest.fixture(autouse=True)
def shorten_timeout(monkeypatch):
    monkeypatch.setattr(pattern_check, "BASE_TIMEOUT_SECONDS", 0.5)


@pytest.mark.parametrize("slow_split", ["train", "test"])
def test_optimize_names_a_ban_pattern_that_backtracks(autofs, tmp_path, slow_split):
    rows = "text,label\n" + "".join(f"{word}!{index},{word}\n" for index in range(9) for word in ("yes", "no"))
    for split in ("train", "test"):
        slow_row = f"{'long words ' * 20},no\n" if split == slow_split else ""
        (tmp_path / f"{split}.csv").write_text(rows + slow_row)
    (tmp_path / "ban.txt").write_text("refund*\n/\\d+x/\n/(\\w+\\s?)+#tag/\n")
    options = "--ban", "ban.txt", "--trials", 1, "--log", "none", "--out", "run"
    stderr = autofs("optimize", "train.csv", "--test", "test.csv", *options, expect=2).stderr
    assert "pattern /(\\w+\\s?)+#tag/ " in stderr
    assert not (tmp_path / "run").exists()
