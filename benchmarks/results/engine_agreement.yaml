title: Answers on llama.cpp
section: Thought models
method: The first 200 test problems, in batches of 8, with greedy text, the seed 0 and each model's own flow steps. The targets
  are the torch engine's text on 98% at f16, and at most one point lost at Q8_0. llama.cpp is that of llama-cpp-python 0.3.38.
  Both models have rows that Q4_K_M's blocks of 256 do not divide, which llama.cpp stores in larger types.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python examples/convert_multiplication.py mult_4x4_test.txt
    runs/mult_4x4_test.jsonl, python -m benchmarks.engines.agreement]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon, with torch 2.13.0+cpu
tables:
- - ['`word_problems`, 200 problems', 'Accuracy, %', 'The torch engine''s text, %', 'GGUF, MB']
  - ['torch, float32', 78.0 (71.8–83.2), '', '']
  - ['llama.cpp, f16', 78.0 (71.8–83.2), '99.5', '270.9']
  - ['llama.cpp, Q8_0', 76.5 (70.2–81.8), '94.0', '144.8']
  - ['llama.cpp, Q4_K_M', 75.0 (68.6–80.5), '88.0', '105.5']
- - ['`multiplication`, 200 problems', 'Accuracy, %', 'The torch engine''s text, %', 'GGUF, MB']
  - ['torch, float32', 100.0 (98.1–100.0), '', '']
  - ['llama.cpp, f16', 100.0 (98.1–100.0), '100.0', '0.7']
  - ['llama.cpp, Q8_0', 100.0 (98.1–100.0), '100.0', '0.4']
  - ['llama.cpp, Q4_K_M', 100.0 (98.1–100.0), '100.0', '0.2']
findings: The f16 target is met. Q8_0 misses its target on `word_problems`, where it loses 1.5 points, or three problems.
  On the 108 validation problems it scores 80.6% against f16's 80.6%, and 79.6% with 24 flow steps.
