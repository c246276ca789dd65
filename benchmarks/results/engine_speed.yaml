title: On llama.cpp, against text on llama.cpp
section: Speed
method: llama.cpp is that of llama-cpp-python 0.3.38, built with `GGML_NATIVE=ON`, as `llama-bench` is. Tokens and thoughts
  are timed on SmolLM2-135M after a prompt of 64, with the default head, 24 flow steps and guidance. End to end, the lengths
  are forced to those of the ATF paper's Table 9 on MATH-500, 7 thoughts and 533 tokens against 2,437 tokens, so the ratio
  assumes that a model reaches them; what it has beyond their own ratio is the cost of attending to a longer text. `llama-bench`
  chooses no tokens, and our engine does. Steps take seven rounds, and end to end two. The trained models answer one test
  problem at a time, from its text to the answer's, taking turns with text twins of the same backbone, data and training FLOPs.
  Cold starts are new processes, with files and bytecode cached.
commands: [latent-reasoning compare examples/recipes/compare_word_problems.yaml, latent-reasoning compare examples/recipes/compare_multiplication.yaml,
  python -m benchmarks.engines.speed --rounds 7 --multiplication_twin runs/compare_multiplication/seed_42/text_cot --word_problems_twin
    runs/compare_word_problems/seed_42/text_cot --record engine_speed]
version: 0.2.0
hardware: 2 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Of, Median (least to greatest)]
  - ['f16: llama-bench''s token', 10.90 (10.24 to 11.95) ms]
  - ['f16: our token', 11.97 (10.86 to 13.49) ms]
  - ['f16: our thought', 17.47 (16.38 to 18.03) ms]
  - ['f16: our tokens'' speed / llama-bench''s (target: at least 0.9)', 0.93 (0.84 to 1.00)]
  - ['f16: our thought / our token (target: at most 1.5)', 1.43 (1.32 to 1.57)]
  - ['f16: our thought / llama-bench''s token', 1.58 (1.47 to 1.69)]
  - ['f16: text, by llama-bench', '47,062 (46,696 to 47,429) ms']
  - ['f16: ATF', '8,405 (8,398 to 8,411) ms']
  - ['f16: text / ATF (target: at least 4.5)', 5.60 (5.55 to 5.65)]
  - ['f16: the assumed lengths alone, in steps', '4.51']
  - ['Q8_0: llama-bench''s token', 7.13 (7.04 to 7.24) ms]
  - ['Q8_0: our token', 7.92 (7.67 to 8.35) ms]
  - ['Q8_0: our thought', 13.31 (12.98 to 13.65) ms]
  - ['Q8_0: our tokens'' speed / llama-bench''s (target: at least 0.9)', 0.90 (0.87 to 0.93)]
  - ['Q8_0: our thought / our token (target: at most 1.5)', 1.67 (1.63 to 1.73)]
  - ['Q8_0: our thought / llama-bench''s token', 1.86 (1.84 to 1.91)]
  - ['Q8_0: text, by llama-bench', '36,280 (36,128 to 36,432) ms']
  - ['Q8_0: ATF', '5,512 (5,497 to 5,527) ms']
  - ['Q8_0: text / ATF (target: at least 4.5)', 6.58 (6.54 to 6.63)]
  - ['Q8_0: the assumed lengths alone, in steps', '4.51']
  - [importing torch and transformers, '2,354 (2,256 to 2,608) ms']
  - [importing Transformers' model class, '5,203 (5,029 to 5,721) ms']
  - ['`run multiplication`', '4,194 (4,084 to 4,483) ms']
  - ['`run` / importing torch and transformers (target: at most 1.3)', 1.80 (1.64 to 1.83)]
  - ['`run` / importing Transformers'' model class', 0.81 (0.75 to 0.83)]
- - ['`word_problems` at Q8_0, 294 problems', 'Accuracy, %', 'Steps, with the answer', ms a problem, Against thoughts]
  - [thoughts, 74.8 (69.6–79.4), '5.9', '164.6', '1.00']
  - [text twin, 69.4 (63.9–74.4), '15.8', '228.1', '1.39']
- - ['`multiplication` at Q8_0, 1,000 problems', 'Accuracy, %', 'Steps, with the answer', ms a problem, Against thoughts]
  - [thoughts, 99.4 (98.7–99.7), '23.8', '31.0', '1.00']
  - [text twin, 78.1 (75.4–80.6), '135.8', '52.1', '1.68']
findings: 'End to end the target is met, and 4.51× of it is the assumed lengths. At their real lengths the trained models
  are 1.4× and 1.7× as fast as their twins, and more accurate. Tokens meet their target, at Q8_0 with nothing to spare. A
  thought meets its target at f16 and misses it at Q8_0: the backbone is faster there and the head is not, since its time
  goes to some 800 small operations in a row, whatever its weights'' type. The cold start misses: importing Transformers''
  model class alone takes longer than the whole command.'
