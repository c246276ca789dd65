title: Trained models beside their text twins (the ATF paper's Table 9)
section: Speed
method: >-
  The time runs from the questions' text to the answers', on the default engine, with greedy text. It is the median of
  three rounds for `multiplication`, and one round for `routes`, each after a round of warm-up. The twin of `routes` is
  the comparison's first seed. That of `multiplication` has not been scored; its validation loss is 0.00002. The
  compiled engine and llama.cpp have not been timed.
commands:
- latent-reasoning train examples/recipes/multiplication.yaml --method text_cot --max_new_tokens null --max_steps 3000 --output_dir runs/multiplication_text
- python -m benchmarks.speed --parts twin --model multiplication --twin runs/multiplication_text
- python -m benchmarks.speed --parts twin grpo --model routes --twin runs/compare_routes/seed_0/text_cot --data routes --rounds 1
version: 0.2.0
hardware: one thread of an AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Model, Work, 'Ours, ms', 'Twin, ms', Twin / ours, Ratio of steps]
  - ['`multiplication`', a question alone, '93.4', '417', 3.98 (3.81 to 4.83), '5.73']
  - ['`multiplication`', a question in a batch of 64, '3.34', '14.1', 3.94 (3.93 to 4.27), '5.69']
  - ['`routes`', a question alone, '470', '1,450', '3.09', '5.18']
  - ['`routes`', a question in a batch of 64, '76.6', '183', '2.39', '5.81']
  - ['`routes`', 'a GRPO step on 8 answers, beside TRL''s `GRPOTrainer`', '980', '10,527', '10.75', '']
findings: The head's flow steps, eight for `routes`, make a thought dearer than a token, and both models read the same prompt.
rank: 1
verdicts: {atf_latency: 'Held: four times on `multiplication`, and three times on `routes`.'}
