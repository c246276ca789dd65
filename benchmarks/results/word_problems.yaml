title: The default recipe on word problems
section: Thought models
method: >-
  The bundled `word_problems` is SmolLM2-360M after 320 updates of the default recipe, on 2,560 problems that resemble
  no test problem. Its adapter is cut from rank 16 to 9 to fit the package. It has one seed and greedy text, and each
  row takes the first problems of its file. The typed questions were written by a model, before training. No twin has been trained.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --rows 800 --train paramawps.jsonl paramawps_unchecked.jsonl mathcamps.jsonl gsm8k_aug_train.jsonl gsm8k_train.jsonl --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- latent-reasoning train examples/recipes/word_problems.yaml
- python examples/bundle_checkpoint.py runs/word_problems word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 9 --dtype float16
- 'latent-reasoning eval word_problems --data svamp.jsonl --limit 500  # the other rows alike'
version: 0.2.0
hardware: one core of an AMD EPYC, for about an hour
tables:
- - [Test, Problems, 'Right, %', 'Commonest answer, %']
  - [SVAMP, '500', 36.4 (32.3–40.7), '8.4']
  - ['SVAMP, pass@1 and also pass@8', '100', 32 (24–42), '14']
  - ['SVAMP, swapped thoughts', '100', 31 (23–41), '14']
  - [MultiArith, '200', 26.0 (20.4–32.5), '3.5']
  - [GSM8K, '100', 6 (3–12), '4']
  - [Typed questions that are word problems, '44', 64 (49–76), '']
findings: >-
  **The thoughts do not steer this model: its written equations do the work.** After so few updates the head draws
  nearly the same thought every time (a mean cosine distance of 0.001), so eight samples solve no more than one, and
  another problem's thoughts do as well. It also answered six non-questions with numbers or nonsense, so it now refuses a prompt
  without a number.
rank: 2
verdicts: {atf_thoughts_work: 'Failed on word problems, after an hour of training.'}
