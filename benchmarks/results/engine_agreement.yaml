title: Answers on llama.cpp
section: Thought models
method: The first 200 test problems, in batches of 8, with greedy text, the seed 0 and each model's own flow steps. The targets
  are the torch engine's text on 98% at f16, and at most one point lost at Q8_0. llama.cpp is that of llama-cpp-python 0.3.38.
  Both models have rows that Q4_K_M's blocks of 256 do not divide, which llama.cpp stores in larger types.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python examples/convert_multiplication.py mult_4x4_test.txt
    runs/mult_4x4_test.jsonl, python -m benchmarks.engines.agreement --record engine_agreement]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - ['`word_problems`, 200 problems', 'Accuracy, %', 'The torch engine''s text, %', Lost / won, 'GGUF, MB']
  - ['torch, float32', 78.0 (71.8–83.2), '', '', '']
  - ['llama.cpp, f16', 78.0 (71.8–83.2), '99.5', 0 / 0, '270.9']
  - ['llama.cpp, Q8_0', 76.0 (69.6–81.4), '94.0', 4 / 0, '144.8']
  - ['llama.cpp, Q4_K_M', 75.5 (69.1–80.9), '88.5', 6 / 1, '105.5']
  - ['llama.cpp, Q8_0 `--keep_ffn_down`', 77.5 (71.2–82.7), '95.5', 1 / 0, '169.7']
- - ['`multiplication`, 200 problems', 'Accuracy, %', 'The torch engine''s text, %', Lost / won, 'GGUF, MB']
  - ['torch, float32', 100.0 (98.1–100.0), '', '', '']
  - ['llama.cpp, f16', 100.0 (98.1–100.0), '100.0', 0 / 0, '0.7']
  - ['llama.cpp, Q8_0', 100.0 (98.1–100.0), '100.0', 0 / 0, '0.4']
  - ['llama.cpp, Q4_K_M', 100.0 (98.1–100.0), '100.0', 0 / 0, '0.2']
  - ['llama.cpp, Q8_0 `--keep_ffn_down`', 100.0 (98.1–100.0), '100.0', 0 / 0, '0.4']
findings: The f16 target is met. Plain Q8_0 misses its target on `word_problems`, where it loses two points, and meets it
  with `--keep_ffn_down`. Those matrices were chosen over attention's and the embeddings on the validation problems.
