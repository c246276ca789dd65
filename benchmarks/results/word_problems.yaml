title: The default recipe on word problems
section: Thought models
method: >-
  All three models are SmolLM2-360M after one start of 400 updates on written solutions alone. They go on with the same
  3,147 rows, of which one in seven has prose, and none resembles a test problem. By the Trainer's count, ATF then took
  0.49 PFLOP with its codec, and the twin that writes the solution alone 0.51. The text twin is its checkpoint after 250
  of 363 updates, at 0.44 PFLOP and with its rate not yet down. The start's 3,200 rows were another draw from the same
  files than the first command's, and may share rows with the later ones. The added irrelevant numbers and questions
  were designed after counting an earlier model's errors on SVAMP and on the typed questions, so those two tests are not
  untouched. ATF is the bundled `word_problems`, whose adapter is cut from rank 12 to 9; the twins are not cut. There is
  one seed, text is greedy, and a row with fewer problems than its test set takes the first ones that the model
  accepts. The comparison's runs were trained one at a time and scored by `eval`; `compare` itself was not run.
  The typed questions were written by a model, before training.
commands:
- python examples/prepare_word_problems.py runs/word_problems_data --train paramawps.jsonl 750 580 --train paramawps_unchecked.jsonl 440 200 --train mathcamps.jsonl 170 300 --train gsm8k_aug_train_part2.jsonl 1430 850 --train gsm8k_train.jsonl 410 450 --train gsm8k_aug_train_part1.jsonl 0 400 --test svamp.jsonl multiarith.jsonl gsm8k_test.jsonl examples/typed_questions.jsonl
- latent-reasoning train examples/recipes/word_problems_start.yaml
- latent-reasoning compare examples/recipes/compare_word_problems.yaml
- python examples/bundle_checkpoint.py runs/compare_word_problems/seed_42/atf word_problems --adapter_on HuggingFaceTB/SmolLM2-360M --max_rank 9 --dtype float16
- 'latent-reasoning eval word_problems --data svamp.jsonl --batch_size 50  # the other cells alike'
- python benchmarks/untrained_backbone.py HuggingFaceTB/SmolLM2-360M --data svamp.jsonl 150 --data gsm8k_test.jsonl 50
version: 0.2.0
hardware: one core of an AMD EPYC, for about an hour for the start and an hour for each model
tables:
- - [Test, Problems, 'ATF, %', 'Solution alone, %', 'Text twin, %', 'Commonest answer, %']
  - [SVAMP, '1,000', 37.8 (34.8–40.8), not run, not run, '7.7']
  - [SVAMP, '500', 40.2 (36.0–44.6), 48.2 (43.9–52.6), not run, '8.4']
  - [SVAMP, '300', 39.7 (34.3–45.3), 49.0 (43.4–54.6), 44.3 (38.8–50.0), '9.0']
  - [MultiArith, '600', 38.0 (34.2–41.9), not run, not run, '7.2']
  - [MultiArith, '300', 35.0 (29.8–40.6), 49.0 (43.4–54.6), not run, '3.7']
  - [GSM8K, '200', 10.0 (6.6–14.9), 13.5 (9.4–18.9), not run, '3.5']
  - [GSM8K, '100', '9', '10', '13', '4']
  - [Typed questions that are word problems, '44', 68 (53–80), not run, not run, '5']
- - ['ATF on 200 of SVAMP, where the commonest answer has 10%', 'pass@1, %', 'The vote of 8, %', 'pass@8, %']
  - ['Its own thoughts, at the default guidance of 2', 40.9 (34.3–47.8), '42.0', '48.0']
  - ['Its own thoughts, with no guidance', 40.1 (33.6–47.0), '42.0', '48.5']
  - [Another problem's thoughts, 40.5 (33.9–47.4), not run, not run]
findings: >-
  **The thoughts vary the answer, but do not make it better.** For 76 of the 200 problems the eight samples write more
  than one text, and together they solve seven points more than one does. Yet another problem's thoughts do as well as
  the model's own, and ATF has only 0.7 to 0.8 of the accuracy of the twin that has none. Of the 69 SVAMP problems that
  only that twin solves, ATF writes a second equation for 26 where the twin needs one. Its backbone also trains less
  smoothly: the median norm of the gradient is 6.8 against the twin's 0.6, and in a probe of two batches the stop loss
  had the largest. The text twin reasons in prose on only 11 of 100 GSM8K problems, and in equations on the
  rest. So it takes 32 steps where ATF takes 28, which says little about a model that reasons in prose. The
  untrained backbone, shown three examples, solves 31% of the first 150 of SVAMP and one of the first 50 of GSM8K.
rank: 2
verdicts: {atf_thoughts_work: 'Failed on word problems, after a short run.'}
