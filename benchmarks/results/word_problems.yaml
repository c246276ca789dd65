title: The default recipe on word problems
section: Thought models
method: >-
  ATF is the bundled `word_problems`, whose adapter is cut from rank 20 to 19 and stored in eight bits. It is
  SmolLM2-360M after a start of 763 updates on 12,205 written solutions, and 547 updates of the default recipe on 4,376
  other rows. No row resembles a test problem. The variants of the training problems were designed after counting
  earlier models' errors on SVAMP, MultiArith and the typed questions, so those three tests are not untouched. The
  typed questions were written by a model, before any training. There is one seed, and text is greedy. A row with fewer
  problems than its test set takes the first ones. ATF refuses one problem of GSM8K, which has no number.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --train paramawps.jsonl 850 400 --train paramawps_unchecked.jsonl 750 350 --train mathcamps.jsonl 900 400 --train gsm8k_aug_train_part1.jsonl 1300 0 --train gsm8k_aug_train_part2.jsonl 2800 400 --train gsm8k_train.jsonl 2200 1600 --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- torchrun --nproc_per_node 2 -m latent_reasoning train examples/recipes/word_problems_start.yaml
- latent-reasoning train examples/recipes/word_problems.yaml
- python examples/bundle_checkpoint.py runs/word_problems word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 19 --float8 --dtype float16
- 'latent-reasoning eval word_problems --data svamp.jsonl --batch_size 50  # the other cells alike'
version: 0.2.0
hardware: an AMD EPYC with bfloat16, for 42 minutes on two cores for the start and 35 on one for ATF
tables:
- - [Test, Problems, 'ATF, %', 'Commonest answer, %']
  - [SVAMP, '1,000', 45.5 (42.4–48.6), '7.7']
  - [MultiArith, '600', 76.3 (72.8–79.6), '7.2']
  - [GSM8K, '1,318', 15.9 (14.0–17.9), '3.0']
  - [Typed questions that are word problems, '44', 75 (61–85), '5']
findings: >-
  On 335 validation problems ATF solves 65.1%, and 59.4% with another problem's thoughts. A twin that writes the
  solution alone, with the same start, rows and compute, solves 66.6%.
rank: 2
verdicts: {atf_thoughts_work: 'Cannot be told on word problems.'}
