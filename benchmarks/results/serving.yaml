title: 16 clients at once
section: Speed
method: The `word_problems` model, on SmolLM2-135M, answers MAWPS test questions over HTTP in float32, each with its own seed.
  Each client sends its next request when it has an answer. The baseline sends the same requests one after another to a server
  that never waits for a batch, and the two alternate. The model's own lengths take three rounds of 32 requests, and the forced
  ones two rounds of 16, so the 99th percentile is close to the slowest request. Parentheses hold the range over rounds. The
  target is 4×.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python benchmarks/serving.py]
version: 0.2.0
hardware: 2 thread(s) of Intel Xeon, with torch 2.13.0+cpu
tables:
- - [Work, Clients, Requests/s, 'Median latency, s', '99th percentile, s', Throughput, Same text]
  - [The model's own lengths, '1', '1.74', '0.55', '0.85', '', '']
  - [The model's own lengths, '16', '5.86', '2.61', '3.66', 3.36× (3.13 to 3.72), 96 of 96]
  - [7 thoughts and 32 tokens, '1', '0.49', '2.00', '2.42', '', '']
  - [7 thoughts and 32 tokens, '16', '2.33', '6.46', '7.26', 4.75× (4.41 to 5.13), 32 of 32]
findings: The target is met with answers of 32 tokens, and missed at the model's own short lengths. There the prefill takes
  about half of a batch's time, and two cores gain little from batching it. The server already skips the products on padding
  and on rows that have stopped; packing the weights for oneDNN did not help.
