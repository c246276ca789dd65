title: Countdown
section: Solvers
method: 'The bundled `countdown` has 2,372,480 parameters and one seed. It had 4,800 updates of 1,536 generated puzzles with
  three and four numbers, then 8,800 with three to five: 20 minutes. Its weights were rounded to float16 after each stage.
  No generated puzzle has any of the 26 targets of the test sets of Ye et al. (2025), which have 1,000 puzzles each. The budget
  is 32 evaluations.


  The second table has the paper''s methods on three numbers, with one network of 0.5M parameters, equal FLOPs and an optimiser
  that was tuned for the held model.'
commands: [latent-reasoning train examples/recipes/solvers/countdown_start.yaml, latent-reasoning train examples/recipes/solvers/countdown.yaml,
  python examples/bundle_checkpoint.py runs/countdown countdown --dtype float16, latent-reasoning eval countdown --data cd3_test.jsonl
    cd4_test.jsonl cd5_test.jsonl --num_steps 32 --num_timed 0, 'latent-reasoning compare examples/recipes/solvers/compare_countdown.yaml  #
    with the test file in runs/']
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
findings: 'It matches MGDM with three numbers and is behind with more. After the first stage it solved 97% of fresh four-number
  puzzles that need only sums and differences, and 5% of the others. Validation was still rising at the end: 53.5, 59.7 and
  63.7% after 1,000, 4,000 and 8,000 updates of the second stage. At equal training, the held recipe is ahead of FLM and MDLM,
  and behind CoT.'
