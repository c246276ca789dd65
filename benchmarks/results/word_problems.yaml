title: The default recipe on word problems
section: Thought models
method: >-
  ATF is the bundled `word_problems`, whose adapter is cut from rank 20 to 19 and stored in eight bits. It is
  SmolLM2-360M after a start of 763 updates on 12,205 written solutions, and 547 updates of the default recipe on 4,376
  other rows. The twins in the first table go on from its backbone, so they have had all of its data and compute and
  some more: 100 updates on the solutions alone, or 150 on 1,200 of its rows of prose. The twins of
  `compare_word_problems.yaml` part from ATF after the start, at equal compute. Of those, only the one that writes the
  solution alone was trained to its end, and it was scored only on validation. Each run was trained by itself and scored
  by `eval`; `compare` was not run. No training row resembles a test problem. But the variants of the training problems
  were designed after counting earlier models' errors on SVAMP, MultiArith and the typed questions, so those three tests
  are not untouched. The typed questions were written by a model, before any training. Validation is easier than the
  tests, since some of its problems have free paraphrases in training. There is one seed, and text is greedy. A row with
  fewer problems than its test set takes the first ones. GSM8K is without one problem that has no number, which ATF
  refuses. It also refuses the six typed questions that are no word problems. The models' rows held a few variants that
  misread `less` or `fewer`. The first command does not write those, so its rows differ from theirs.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --train paramawps.jsonl 850 400 --train paramawps_unchecked.jsonl 750 350 --train mathcamps.jsonl 900 400 --train gsm8k_aug_train_part1.jsonl 1300 0 --train gsm8k_aug_train_part2.jsonl 2800 400 --train gsm8k_train.jsonl 2200 1600 --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- torchrun --nproc_per_node 2 -m latent_reasoning train examples/recipes/word_problems_start.yaml
- latent-reasoning compare examples/recipes/compare_word_problems.yaml
- python examples/bundle_checkpoint.py runs/compare_word_problems/seed_42/atf word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 19 --float8 --dtype float16
- latent-reasoning compare examples/recipes/word_problems_twins.yaml
- 'latent-reasoning eval word_problems --data svamp.jsonl --batch_size 50  # the other cells alike'
- latent-reasoning eval word_problems --data svamp.jsonl --batch_size 64 --limit 300 --num_samples 8 --thought_guidance 0.5
- python benchmarks/untrained_backbone.py HuggingFaceTB/SmolLM2-360M --data svamp.jsonl 150 --data multiarith.jsonl 150 --data gsm8k_test.jsonl 50
version: 0.2.0
hardware: >-
  an AMD EPYC with bfloat16, for 42 minutes on two cores for the start and 35 on one for ATF; the first table's twins and
  the tests ran in float32 on one without it
tables:
- - [Test, Problems, 'ATF, %', 'Solution alone, %', 'Prose twin, %', 'Commonest answer, %']
  - [SVAMP, '1,000', 45.5 (42.4–48.6), 46.4 (43.3–49.5), not run, '7.7']
  - [SVAMP, '500', 44.0 (39.7–48.4), 45.6 (41.3–50.0), 18.6 (15.4–22.2), '8.4']
  - [MultiArith, '600', 76.3 (72.8–79.6), 79.7 (76.3–82.7), not run, '7.2']
  - [MultiArith, '300', 80.0 (75.1–84.1), 79.3 (74.4–83.5), 48.7 (43.1–54.3), '3.7']
  - [GSM8K, '1,318', 15.9 (14.0–17.9), not run, not run, '3.0']
  - [GSM8K, '399', 15.5 (12.3–19.4), 21.1 (17.3–25.3), 9.0 (6.6–12.2), '3.0']
  - [Typed questions that are word problems, '44', 75 (61–85), not run, not run, '5']
- - ['ATF on 300 of SVAMP, where the commonest answer has 9%', 'pass@1, %', 'The vote of 8, %', 'pass@8, %']
  - ['Its own thoughts, at the default guidance of 2', 44.7 (39.2–50.4), '45.7', '49.7']
  - ['At a guidance of 0.5, chosen on validation', 43.3 (37.8–48.9), '44.3', '57.7']
  - [Another problem's thoughts, 42.3 (36.9–48.0), not run, not run]
- - ['64 validation problems, % right', After a quarter, Half, Three quarters, The whole run]
  - [The start, '39', '59', '67', '73']
  - [ATF, '66', '61', '59', '66']
  - [ATF with the thoughts of the true rationale, '64', '72', '67', '72']
  - ['The solution alone, from the start', '72', '69', '70', '69']
findings: >-
  **The thoughts steer the answer, but do not make it better.** Less guidance draws more varied plans, and eight of them
  solve 14 points more than one. At the default they solve five more, since for 227 of the 300 problems all eight write
  the same text. Another problem's thoughts change a third of the texts, yet cost only two points here, and six on the
  335 validation problems (65.1% against 59.4%, before the adapter was cut). ATF is near the twin without thoughts on
  SVAMP and MultiArith, and has three quarters of its accuracy on GSM8K. The curves point to the head: with the true
  rationale's thoughts ATF is level with that twin. The first table's twin without thoughts is a fair stand-in for the
  one that parts after the start, since both solve 66.6% of the validation problems. The prose twin is a weak baseline.
  It has learned prose only from GSM8K, takes too many steps on easier problems, and reaches its limit of 256 tokens on
  one GSM8K problem in six, mostly by repeating itself. There it takes 107 steps where ATF takes 31, or 78 against 30 on
  the problems that it finishes. The untrained backbone, shown three examples, solves 31% of the first 150 of SVAMP,
  17% of the first 150 of MultiArith, and one of the first 50 of GSM8K.
rank: 2
verdicts: {atf_thoughts_work: 'Failed on word problems, where they change the answer but do not improve it.'}
