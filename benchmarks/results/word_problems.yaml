title: The default recipe on word problems
section: Thought models
method: >-
  The bundled `word_problems` is SmolLM2-360M after a start of 400 updates on written solutions alone, and then 254
  updates of the default recipe with `questionless_share: 1`. It saw 5,200 problems, none of which resembles a test
  problem. Its adapter is cut from rank 12 to 9 to fit the package. It has one seed and greedy text, and each row takes
  the first problems of its file. The typed questions were written by a model, before training. No twin has had equal
  training; the start has had less, at a rate that never fell.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --train paramawps.jsonl paramawps_unchecked.jsonl mathcamps.jsonl gsm8k_aug_train.jsonl gsm8k_train.jsonl --rows 2200 1300 500 4200 1200 --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- latent-reasoning train examples/recipes/word_problems_start.yaml
- latent-reasoning train examples/recipes/word_problems.yaml
- python examples/bundle_checkpoint.py runs/word_problems word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 9 --dtype float16
- 'latent-reasoning eval word_problems --data svamp.jsonl --limit 500 --batch_size 32  # the other rows alike'
version: 0.2.0
hardware: two cores of an AMD EPYC, for about an hour and a half
tables:
- - [Test, Problems, 'Right, %', 'Commonest answer, %']
  - [SVAMP, '500', 32.4 (28.4–36.6), '8.4']
  - ['SVAMP, the start alone', '300', 22.3 (18.0–27.4), '9.0']
  - ['SVAMP, pass@1 and also the vote of 8', '100', 29 (21–39), '14']
  - ['SVAMP, pass@8', '100', '30', '14']
  - ['SVAMP, swapped thoughts', '100', 28 (20–37), '14']
  - [MultiArith, '200', 34.0 (27.8–40.8), '3.5']
  - ['MultiArith, the start alone', '64', 55 (43–66), '8']
  - [GSM8K, '100', 13 (8–21), '4']
  - [Typed questions that are word problems, '44', 64 (49–76), '5']
findings: >-
  **The thoughts do not steer this model: its written equations do the work.** The head has learned: on 40 validation
  problems of one or two steps, 78% of its first thoughts lie nearest to the right operation. The answer has not learned
  to read them: it gives the right operator a probability of 0.84 after the true thought, and 0.83 after a wrong one. The
  model refuses a prompt without a number.
rank: 2
verdicts: {atf_thoughts_work: 'Failed on word problems, after a short run.'}
