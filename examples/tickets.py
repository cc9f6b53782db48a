"""Made-up support tickets, for the other examples."""

import random

PHRASES = {
    "billing": ["I was charged twice", "the invoice is wrong", "please refund my order", "the card was declined"],
    "login": ["I forgot my password", "my account is locked", "the code never arrives", "sign-in is wrong"],
    "shipping": ["the parcel is late", "my order never arrives", "please change the address", "no tracking code"],
    "crash": ["the app freezes", "the screen goes blank", "it closes at start", "the update is stuck"],
}


def make_tickets(n_tickets: int, seed: int = 0) -> dict[str, list]:
    """Return the columns id, body and tags. One ticket in ten names a topic that it is not tagged with."""
    rng, columns = random.Random(seed), {"id": [], "body": [], "tags": []}
    for number in range(n_tickets):
        tags = rng.sample(sorted(PHRASES), rng.choice([1, 1, 2]))
        topics = tags + rng.sample(sorted(PHRASES), int(rng.random() < 0.1))
        columns["id"].append(f"{number:06}")
        columns["body"].append("Hello, " + " and ".join(rng.choice(PHRASES[topic]) for topic in topics))
        columns["tags"].append(tags)
    return columns
