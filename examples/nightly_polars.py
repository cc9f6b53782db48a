"""Tag a night's tickets with polars, a batch at a time, and set the doubtful ones aside."""

import tempfile
from pathlib import Path

import polars as pl
from tickets import make_tickets

import fastbayes as fb

with tempfile.TemporaryDirectory() as name:
    folder, history = Path(name), pl.DataFrame(make_tickets(2000))
    fb.save(fb.TextClassifier().fit(history["body"], history["tags"]), folder / "tagger.fbm")
    pl.DataFrame(make_tickets(10_000, seed=1)).drop("tags").write_parquet(folder / "tonight.parquet")

    tagger = fb.load(folder / "tagger.fbm")
    tags = pl.Series(tagger.classes_.tolist())

    def best_tag(texts: pl.Series) -> pl.Series:
        positions, probabilities = tagger.predict_top_k(texts, k=1)  # reads the column's own buffers
        return pl.DataFrame({"tag": tags[positions[:, 0]], "probability": probabilities[:, 0]}).to_struct()

    kind = pl.Struct({"tag": pl.String, "probability": pl.Float64})
    best = pl.col("body").map_batches(best_tag, kind, is_elementwise=True).alias("best")
    pl.scan_parquet(folder / "tonight.parquet").select("id", best).unnest("best").sink_parquet(folder / "tags.parquet")

    tagged = pl.read_parquet(folder / "tags.parquet")
    print(tagged["tag"].value_counts(sort=True).rows())
    print(f"{(tagged['probability'] < 0.7).sum()} of {len(tagged):,} tickets are left for a person")
