title: Trained models beside their text twins (the ATF paper's Table 9)
section: Speed
method: >-
  The time runs from the questions' text to the answers', with greedy text. It is the median of three rounds for
  `multiplication`, and one round for `routes`, each after a round of warm-up. The twin of `routes` is the comparison's
  first seed. That of `multiplication` has not been scored; its validation loss is 0.00002. The twins take 5.7 times as
  many steps on `multiplication`; on `routes`, 5.2 times on the questions asked alone and 5.8 on the batch. llama.cpp is
  built for this machine, and runs f16 exports with a compiled head. The rows of SmolLM2-360M are Q8_0 exports of
  models of the default recipe, timed for one round with no compiling unless a row says so. A thought beside a token
  varies by about a tenth between rounds. The bundled `word_problems` has not been timed beside its twins.
  The questions of `multiplication` and `routes` were timed on earlier code.
commands:
- latent-reasoning train examples/recipes/multiplication.yaml --method text_cot --max_new_tokens null --max_steps 3000 --output_dir runs/multiplication_text
- python -m benchmarks.speed --parts twin --model multiplication --twin runs/multiplication_text
- python -m benchmarks.speed --parts twin grpo --model routes --twin runs/compare_routes/seed_0/text_cot --data routes --rounds 1
- 'python -m benchmarks.speed --parts twin --compile ...  # for llama.cpp, with GGUF exports as --model and --twin'
- python -m benchmarks.speed --parts thought --sizes small --model runs/word_problems_q8 --data eight_of_gsm8k.jsonl
version: 0.2.0
hardware: one thread of an AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Model, Engine, Work, 'Ours, ms', 'Twin, ms', Twin / ours]
  - ['`multiplication`', torch, a question alone, '67.1', '285', 4.29 (3.68 to 4.50)]
  - ['`multiplication`', compiled, a question alone, '45.5', '164', 3.43 (3.05 to 3.60)]
  - ['`multiplication`', llama.cpp, a question alone, '22.2', '49.4', 2.30 (2.11 to 2.32)]
  - ['`multiplication`', torch, a question in a batch of 64, '2.77', '11.4', 4.13 (3.98 to 4.67)]
  - ['`multiplication`', llama.cpp, a question in a batch of 64, '2.84', '12.3', 4.43 (4.35 to 4.56)]
  - ['`routes`', torch, a question alone, '440', '1,461', '3.32']
  - ['`routes`', compiled, a question alone, '216', '517', '2.39']
  - ['`routes`', llama.cpp, a question alone, '143', '156', '1.09']
  - ['`routes`', torch, a question in a batch of 64, '62.9', '163', '2.59']
  - ['`routes`', llama.cpp, a question in a batch of 64, '30.3', '125', '4.11']
  - ['`routes`', torch, 'a GRPO step on 8 answers, beside TRL''s `GRPOTrainer`', '892', '9,505', '10.65']
- - [One row on llama.cpp, 'A thought, ms', 'A token, ms', Thought / token]
  - ['`multiplication`, one flow step, compiled', '0.98', '0.33', '2.95']
  - ['SmolLM2-360M, eight flow steps and guidance', '37.5', '31.9', '1.18']
  - ['The same, compiled', '40.3', '34.5', '1.12']
  - ['With four flow steps, not compiled', '35.6', '34.1', '1.04']
findings: >-
  The faster the engine, the less a tiny model gains, since the head stays in torch. The head of `routes` has two thirds
  of its backbone's weights and runs eight times for each thought, so it takes five times the arithmetic of a token.
  Fewer flow steps cost accuracy: of 192 validation maps, it solves 97% with eight, 95% with four and 85% with two.
  Beside a backbone of 360M parameters, a head of that size adds little. The default recipe still saves no time over
  a twin that writes the solution alone, since it writes that solution after its thoughts.
rank: 1
verdicts:
  atf_latency: >-
    Held on the default engine: four times on `multiplication`, and three times on `routes`. On llama.cpp, one question
    of `routes` is no faster than in text.
