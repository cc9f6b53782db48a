"""Train a tagger, measure it, ask it why, and correct it."""

from tickets import make_tickets

import fastbayes as fb

train, test = make_tickets(2000), make_tickets(500, seed=1)
tagger = fb.TextClassifier(ngrams=2).fit(train["body"], train["tags"])
print(f"all tags right on {tagger.score(test['body'], test['tags']):.0%} of new tickets")

ticket = ["The app freezes when I ask for a refund"]
positions, probabilities = tagger.predict_top_k(ticket, k=2)
for tag, probability in zip(tagger.classes_[positions[0]], probabilities[0], strict=True):
    (shares,), _ = tagger.explain(ticket, tag)
    print(f"{tag}: {probability:.2f}, most of all for {list(shares)[:2]}")

# A correction takes out the row as it was learned, and adds it as it should be. Its tag may be new.
tagger.forget(train["body"][:1], train["tags"][:1]).partial_fit(train["body"][:1], [["duplicate"]])
print("tags:", ", ".join(tagger.classes_))
