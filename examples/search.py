"""Search a corpus, print the Pareto front, and use a small model."""

from pathlib import Path

import pandas as pd

import autofs

tickets = pd.read_csv(Path(__file__).with_name("tickets.csv"))
run = autofs.optimize(tickets["text"], tickets["label"], space="quick", trials=3, folds=2, jobs=1, log="none")
print(run)

model = run.model(max_features=20)
print("Terms:", list(model[0].get_feature_names_out()))
print("Label:", model.predict(["I was charged twice for one invoice"])[0])

run.plot().savefig("front.png")
print("Report:", run.report())
