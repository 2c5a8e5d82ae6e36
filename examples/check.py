"""Evaluate a model of the latest run on new texts, explain a prediction, and retrain the model."""

from pathlib import Path

import autofs

model = autofs.load().model(max_features=50)

texts = ["Please refund my last payment", "My parcel never came", "I forgot my password", "The app shows an error"]
report = autofs.evaluate(model, texts, ["billing", "shipping", "account", "bug"])
print("Accuracy: {:.2f}, 95% interval {:.2f} to {:.2f}".format(report["score"], *report["interval"]))

explanation = autofs.explain(model, texts[0])
print("Answer:", explanation["label"])
for entry in explanation["terms"]:
    print(f"  {entry['term']}: {entry['contributions'][explanation['label']]:+.2f}")

retrained = autofs.retrain(model, Path(__file__).with_name("tickets.csv"))  # next month's file goes here
print("New terms:", sorted(set(retrained[0].get_feature_names_out()) - set(model[0].get_feature_names_out())))
