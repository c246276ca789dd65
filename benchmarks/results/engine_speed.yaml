title: On llama.cpp, against text on llama.cpp
section: Speed
method: llama.cpp is that of llama-cpp-python 0.3.38, built with `GGML_NATIVE=ON`, as `llama-bench` is. Tokens and thoughts
  are timed on SmolLM2-135M after a prompt of 64, with the default head, 24 flow steps and guidance. End to end, the lengths
  are forced to those of the ATF paper's Table 9 on MATH-500, 7 thoughts and 533 tokens against 2,437 tokens, so the ratio
  assumes that a model reaches them; what it has beyond their own ratio is the cost of attending to a longer text. `llama-bench`
  chooses no tokens, and our engine does. End to end is one round. Cold starts are new processes, with files and bytecode
  cached.
commands: [python -m benchmarks.engines.speed --rounds 3 --parts steps end_to_end cold_start]
version: 0.2.0
hardware: 2 thread(s) of Intel Xeon, with torch 2.13.0+cpu
tables:
- - [Of, Median (least to greatest)]
  - ['f16: llama-bench''s token', 19.24 (19.22 to 21.20) ms]
  - ['f16: our token', 21.7 (21.4 to 22.5) ms]
  - ['f16: our thought', 28.1 (25.9 to 29.4) ms]
  - ['f16: our tokens'' speed / llama-bench''s (target: at least 0.9)', 0.88 (0.85 to 0.99)]
  - ['f16: our thought / our token (target: at most 1.5)', 1.31 (1.19 to 1.32)]
  - ['f16: our thought / llama-bench''s token', 1.34 (1.33 to 1.53)]
  - ['f16: text, by llama-bench', '72,148 (72,148 to 72,148) ms']
  - ['f16: ATF', '11,761 (11,761 to 11,761) ms']
  - ['f16: text / ATF (target: at least 4.5)', 6.13 (6.13 to 6.13)]
  - ['f16: the assumed lengths alone, in steps', '4.51']
  - ['Q8_0: llama-bench''s token', 8.57 (8.39 to 9.22) ms]
  - ['Q8_0: our token', 10.78 (8.50 to 11.19) ms]
  - ['Q8_0: our thought', 18.49 (14.14 to 18.53) ms]
  - ['Q8_0: our tokens'' speed / llama-bench''s (target: at least 0.9)', 0.82 (0.78 to 1.01)]
  - ['Q8_0: our thought / our token (target: at most 1.5)', 1.66 (1.66 to 1.71)]
  - ['Q8_0: our thought / llama-bench''s token', 2.01 (1.65 to 2.20)]
  - ['Q8_0: text, by llama-bench', '34,932 (34,932 to 34,932) ms']
  - ['Q8_0: ATF', '6,457 (6,457 to 6,457) ms']
  - ['Q8_0: text / ATF (target: at least 4.5)', 5.41 (5.41 to 5.41)]
  - ['Q8_0: the assumed lengths alone, in steps', '4.51']
  - [importing torch and transformers, '2,426 (2,401 to 2,524) ms']
  - [importing Transformers' model class, '5,135 (5,112 to 5,327) ms']
  - ['`run multiplication`', '4,065 (4,050 to 4,316) ms']
  - ['`run` / importing torch and transformers (target: at most 1.3)', 1.67 (1.61 to 1.80)]
  - ['`run` / importing Transformers'' model class', 0.79 (0.76 to 0.84)]
findings: 'End to end the target is met, and 4.51× of it is the assumed lengths. Tokens miss 0.9 of `llama-bench`''s speed,
  with rounds on both sides of it. A thought meets its target at f16 and misses it at Q8_0, where the backbone is faster and
  the head is not. The cold start misses: importing Transformers'' model class alone takes longer than the whole command.
  The trained models have not been timed against their text twins.'
