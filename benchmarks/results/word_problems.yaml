title: The default recipe on word problems
section: Thought models
method: >-
  The bundled `word_problems` is SmolLM2-360M after a start of 400 updates on written solutions alone, and then 466
  updates of the default recipe on short problems. It saw 6,900 problems, none of which resembles a test problem. The
  start's 3,200 were another draw from the same files than the first command's, and may share rows with the later ones.
  The adapter is cut from rank 12 to 9 to fit the package. There is one seed, text is greedy, and a row with fewer
  problems than its test set takes the first ones. The typed questions were written by a model, before training. No twin
  has had equal training; the start has had less, at a rate that never fell. The model trained with an earlier
  form of `reading_steps` and `thought_miscount_rate`, so today's recipe will not give the same weights.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --train paramawps.jsonl 750 1250 --train paramawps_unchecked.jsonl 440 350 --train mathcamps.jsonl 170 300 --train gsm8k_aug_train_part2.jsonl 1430 600 --train gsm8k_train.jsonl 410 600 --train gsm8k_aug_train_part1.jsonl 0 600 --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- latent-reasoning train examples/recipes/word_problems_start.yaml
- latent-reasoning train examples/recipes/word_problems.yaml
- python examples/bundle_checkpoint.py runs/word_problems word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 9 --dtype float16
- 'latent-reasoning eval word_problems --data svamp.jsonl --batch_size 50  # the other rows alike'
version: 0.2.0
hardware: one core of an AMD EPYC, for about two and a half hours
tables:
- - [Test, Problems, 'Right, %', 'Commonest answer, %']
  - [SVAMP, '1,000', 30.9 (28.1–33.8), '7.7']
  - ['SVAMP, pass@1 of 8 samples', '300', 31.9 (26.9–37.3), '9.0']
  - ['SVAMP, the vote of 8', '300', '32.0', '9.0']
  - ['SVAMP, pass@8', '300', '33.0', '9.0']
  - ['SVAMP, swapped thoughts', '300', 30.7 (25.7–36.1), '9.0']
  - ['SVAMP, the start alone', '300', 22.3 (18.0–27.4), '9.0']
  - [MultiArith, '600', 50.5 (46.5–54.5), '7.2']
  - ['MultiArith, the start alone', '64', 55 (43–66), '8']
  - [GSM8K, '400', 12.5 (9.6–16.1), '3.0']
  - [Typed questions that are word problems, '44', 64 (49–76), '5']
findings: >-
  **The answer reads its thoughts, but they hardly steer it: the written equations do the work.** On 64 validation
  problems of one or two steps, 86% of first thoughts lie nearest to the right operation. On 24 of them, the answer gives
  the right operator a probability of 0.95 after the true thought, and 0.78 after a wrong one. So its own belief mostly
  wins, and for 262 of 300 SVAMP problems all eight samples write the same text. Nor would another operator mend most
  errors. Of the 691 on SVAMP, 324 have more operations than the problem needs, 74 have fewer, and only 120 are a single
  step on the right numbers. The model refuses a prompt without a number, and so one of the GSM8K problems, which counts as wrong.
rank: 2
verdicts: {atf_thoughts_work: 'Failed on word problems, after a short run.'}
