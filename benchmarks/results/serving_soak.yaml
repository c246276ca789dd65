title: The server under 1,000 mixed requests
section: Thought models
method: 32 clients send 1,000 requests in a shuffled order. 900 are good, and repeat 126 seeded ones on both routes, streamed
  or whole, with `n`, `stop`, sampling, decoded thoughts or other thinking options. One is correct if each choice's text and
  reasoning are what the pipeline gives for that question alone. 50 are malformed or too long, and 50 ask for 100 tokens and
  leave within a second or at the first one. Memory is the server process's, in float32.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python benchmarks/serving_soak.py arithmetic=arithmetic
    word_problems=runs/mawps/test.jsonl --record serving_soak]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Model, Correct, Refused with a 4xx, Abandoned, Wrong, Resident MB after each fifth]
  - ['`arithmetic`', '900', '50', '50', '0', '457, 458, 459, 459, 460']
  - ['`word_problems`', '900', '50', '50', '0', '1172, 1160, 1172, 1173, 1168']
