title: 16 clients at once
section: Speed
method: The `word_problems` model, on SmolLM2-135M, answers MAWPS test questions over HTTP in float32, each with its own seed.
  Each client sends its next request when it has an answer. The baseline sends the same requests one after another to a server
  that never waits for a batch, and the two alternate. The model's own lengths take three rounds of 32 requests, and the forced
  ones two rounds of 16, so the 99th percentile is close to the slowest request. Parentheses hold the range over rounds. The
  target is 4×.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python benchmarks/serving.py]
