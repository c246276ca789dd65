title: On llama.cpp, against text on llama.cpp
section: Speed
method: llama.cpp is that of llama-cpp-python 0.3.38, built with `GGML_NATIVE=ON`, as `llama-bench` is. Tokens and thoughts
  are timed on SmolLM2-135M after a prompt of 64, with the default head, 24 flow steps and guidance. End to end, the lengths
  are forced to those of the ATF paper's Table 9 on MATH-500, 7 thoughts and 533 tokens against 2,437 tokens, so the ratio
  assumes that a model reaches them; what it has beyond their own ratio is the cost of attending to a longer text. `llama-bench`
  chooses no tokens, and our engine does. The trained models answer one test problem at a time, in turns with the text twins
  that their comparison recipes train, on the same engine. Cold starts are new processes, with files and bytecode cached.
commands: [python -m benchmarks.engines.speed]
