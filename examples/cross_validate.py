"""Score the whole search as one scikit-learn estimator."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import cross_val_score

from autofs import AutoFSClassifier

tickets = pd.read_csv(Path(__file__).with_name("tickets.csv"))
classifier = AutoFSClassifier(max_features=50, space="quick", trials=2, cv=2)
print("Accuracy:", *cross_val_score(classifier, tickets["text"], tickets["label"], cv=2).round(3))
