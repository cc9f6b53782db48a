"""Tag a Spark dataframe. This needs Java and `pip install pyspark`, and fastbayes on every executor."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import SparkSession
from tickets import make_tickets

import fastbayes as fb


def tag(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # The executors of a computer share the mapped file. Spark gives a task one core.
    tagger = fb.load(SparkFiles.get("tagger.fbm"), verify=False).set_params(n_jobs=1)
    tags = pa.array(tagger.classes_)
    for batch in batches:
        positions, probabilities = tagger.predict_top_k(batch["body"], k=1)
        yield pa.record_batch({"id": batch["id"], "tag": tags.take(positions[:, 0]), "p": probabilities[:, 0]})


with tempfile.TemporaryDirectory() as folder:
    history, path = make_tickets(2000), Path(folder) / "tagger.fbm"
    fb.save(fb.TextClassifier().fit(history["body"], history["tags"]), path)

    local = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    with SparkSession.builder.master("local[2]").config(map=local).getOrCreate() as spark:
        spark.sparkContext.addFile(str(path))
        tickets = spark.createDataFrame(pa.table(make_tickets(10_000, seed=1))).select("id", "body")
        tickets.mapInArrow(tag, "id string, tag string, p double").groupBy("tag").count().show()
