"""Export a point of the latest run, load it, and route low-confidence texts to a person."""

import autofs

MIN_CONFIDENCE = 0.9

run = autofs.load()
for name in ("router.pkl", "router.json", "router.py"):  # router.py needs only the standard library
    print(f"{name}: {run.export(name, max_features=50).stat().st_size:,} bytes")

model = autofs.load("router.json")
texts = ["The courier has not delivered my parcel", "Hello"]
for text, label, probabilities in zip(texts, model.predict(texts), model.predict_proba(texts), strict=True):
    confidence = probabilities.max()
    print(f"{text} -> {label if confidence >= MIN_CONFIDENCE else 'a person'} ({confidence:.2f})")
