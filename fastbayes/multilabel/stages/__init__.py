"""What may follow the calibrator of the default model: an embedding's evidence, and reranking."""
