"""`autofs score` from Python."""

import os
from collections.abc import Sequence

from autofs.api.messages import translate_options
from autofs.corpus import Corpus, read_corpus
from autofs.errors import InputError
from autofs.workflows import score
from autofs.workflows.score import DEFAULT_SCORERS, TermScores


@translate_options()
def score_terms(
    corpus: Corpus | str | os.PathLike[str],
    scorers: Sequence[str] = DEFAULT_SCORERS,
    *,
    per_class: bool = False,
    combine: str = "max",
    terms: str = "words",
    min_df: int = 1,
    seed: int = 0,
) -> TermScores:
    """Rank the terms of a corpus with filter feature-selection scores, computed on all its rows.

    Parameters
    ----------
    corpus : Corpus or path
        A corpus from `autofs.corpus.read_corpus` or `autofs.corpus.from_memory`, or a labelled file.
    scorers : sequence of str
        Names of scorers, as `autofs methods` lists them.
    per_class : bool
        Rank the terms for each class against the rest.
    combine : str
        How per-class scores become one score, as for `autofs score --combine`.
    terms : str
        The kinds of term to count, as for `autofs score --terms`.
    min_df : int
        The minimum document frequency of a term.
    seed : int
        The seed of randomized scorers.

    Returns
    -------
    TermScores
        `ranked(scorer, label=None, top=None)` maps terms to scores, best first, with ties in alphabetical order.
        `to_json(top)` and `rows(top)` give the command's JSON and CSV output.

    Examples
    --------
    >>> from autofs.api.scoring import score_terms
    >>> scores = score_terms("examples/tickets.csv", ["chi2", "ig"])
    >>> "password" in scores.ranked("chi2", top=20)
    True
    """
    if isinstance(scorers, str) or not len(scorers):
        raise InputError(f"scorers must be a list of one or more names, such as ['chi2'], not {scorers!r}.")
    if isinstance(corpus, str | os.PathLike):
        corpus = read_corpus(os.fspath(corpus))
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"corpus must be a Corpus or a path, not {type(corpus).__name__}. "
            "Use autofs.corpus.from_memory(texts, labels)."
        )
    return score.score_terms(
        corpus, scorers, per_class=per_class, combine=combine, terms=terms, min_df=min_df, seed=seed
    )
