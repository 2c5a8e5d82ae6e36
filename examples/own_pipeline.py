"""Use a selector and a reducer as steps of your own pipeline."""

from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from autofs import TermReducer, TermSelector

tickets = pd.read_csv(Path(__file__).with_name("tickets.csv"))
for step in (TermSelector("top-k", k=30, scorer="chi2"), TermSelector("stepwise", k=30), TermReducer("divisive", 30)):
    pipeline = make_pipeline(CountVectorizer(), step, TfidfTransformer(), LinearSVC())
    print(f"{step.name}: {cross_val_score(pipeline, tickets['text'], tickets['label'], cv=3).mean():.3f}")
