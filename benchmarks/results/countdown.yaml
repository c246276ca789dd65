title: Countdown
section: Solvers
method: 'The bundled `countdown` has 2,372,480 parameters and one seed. It had 4,800 updates of 1,536 generated puzzles with
  three and four numbers, then 8,800 with three to five: 20 minutes. Its weights were rounded to float16 after each stage.
  No generated puzzle has any of the 26 targets of the test sets of Ye et al. (2025), which have 1,000 puzzles each. The budget
  is 32 evaluations.


  The second table has the paper''s methods on three numbers, with one network of 0.5M parameters, equal FLOPs and an optimiser
  that was tuned for the held model.


  The third table has short trials that go on from `countdown`, with rollouts of eight steps. They are scored on 500 four-number
  puzzles of the published training set, with a budget of 128.'
commands: [latent-reasoning train examples/recipes/solvers/countdown_start.yaml, latent-reasoning train examples/recipes/solvers/countdown.yaml,
  python examples/bundle_checkpoint.py runs/countdown countdown --dtype float16, latent-reasoning eval countdown --data cd3_test.jsonl
    cd4_test.jsonl cd5_test.jsonl --num_steps 32 --num_timed 0, 'latent-reasoning compare examples/recipes/solvers/compare_countdown.yaml  #
    with the test file in runs/', 'latent-reasoning train examples/recipes/solvers/countdown.yaml --model_name_or_path countdown
    --output_dir runs/trial --data_seed 2 --rollout_steps 8 --model.restart_after 8 --learning_rate 2e-3 --warmup_steps 50
    --max_steps 1000 --per_device_train_batch_size 1024  # with each flag of the third table']
version: 0.2.0
hardware: a share of an H100 to train `countdown`, and one CPU core for the rest
tables:
- - ['Solved, %', 3 numbers, 4 numbers, 5 numbers]
  - ['`countdown`', 98.2 (97.2–98.9), 41.4 (38.4–44.5), 12.6 (10.7–14.8)]
  - ['The same, stopping on the checker', 98.4 (97.4–99.0), 42.2 (39.2–45.3), 12.9 (11.0–15.1)]
  - ['MGDM, 6M parameters, quoted', '98.1', '52.0', '27.0']
- - ['Solved, %', N = 1, N = 16]
  - [Held, 63.8 (60.8–66.7), 66.9 (63.9–69.7)]
  - ['Held, stopping on the checker', 63.8 (60.8–66.7), 72.2 (69.3–74.9)]
  - [FLM, 54.5 (51.4–57.6), 55.4 (52.3–58.5)]
  - ['MDLM, entropy order', 13.5 (11.5–15.8), 32.4 (29.6–35.4)]
  - ['CoT, in 30 evaluations whatever N', '', 74.3 (71.5–76.9)]
- - ['1,000 more updates', 'Solved, %', Stopping on the checker]
  - ['Drills on two numbers: `--data countdown2,3,4,5`', 42.0 (37.8–46.4), 43.2 (38.9–47.6)]
  - ['`--teacher_share 0.1`', 41.6 (37.4–46.0), 43.6 (39.3–48.0)]
  - ['`--teacher_pull 0.12`', 41.2 (37.0–45.6), 43.8 (39.5–48.2)]
  - ['`--teacher_pull 0.3`', 42.8 (38.5–47.2), 50.2 (45.8–54.6)]
  - ['`--teacher_pull 0.55`', 31.4 (27.5–35.6), 41.8 (37.6–46.2)]
findings: 'It matches MGDM with three numbers and is behind with more. After the first stage it solved 97% of fresh four-number
  puzzles that need only sums and differences, and 5% of the others. Validation was still rising at the end: 53.5, 59.7 and
  63.7% after 1,000, 4,000 and 8,000 updates of the second stage. At equal training, the held recipe is ahead of FLM and MDLM,
  and behind CoT. On puzzles that need a product or a quotient, it solved 11 of 93, and its wrong answers mostly mix the steps
  of different attempts. No trial mends that, though a pull of 0.3 makes it try more answers than it can recognise as right.'
