title: Countdown, after an hour of one core
section: Solvers
method: The sequence backbone has about 425,000 parameters, and one training seed. `countdown3.yaml` gives it 8,000 updates
  of 96 on generated puzzles with three numbers, about 25 minutes, and `countdown.yaml` 7,500 more with three to five, about
  45. No generated puzzle has a target of the test sets of Ye et al. (2025), which have 1,000 puzzles each. The budget is
  32 evaluations, and the checker is strict.
commands: [latent-reasoning train examples/recipes/solvers/countdown3.yaml, latent-reasoning train examples/recipes/solvers/countdown.yaml,
  latent-reasoning eval runs/countdown3 --data cd3_test.jsonl --num_steps 32 --batch_size 250 --num_timed 0, latent-reasoning
    eval runs/countdown --data cd3_test.jsonl cd4_test.jsonl cd5_test.jsonl --num_steps 32 --samplers held --batch_size 250
    --num_timed 0]
version: 0.2.0
hardware: one core of an AMD EPYC (AVX2, float32), while other work used the machine
tables:
- - ['Solved, %', 3 numbers, 4 numbers, 5 numbers]
  - ['`countdown3.yaml`', 30.4 (27.6–33.3), '', '']
  - ['The same, stopping on the checker', 43.5 (40.5–46.6), '', '']
  - ['`countdown.yaml`', 27.1 (24.4–29.9), 0.1 (0.0–0.6), 0.0 (0.0–0.4)]
  - ['MGDM, 6M parameters, quoted', '98.1', '52.0', '27.0']
findings: The targets, 98%, 55% and 28%, are missed by far, so no Countdown model is bundled. The network takes a number's
  digits from different numbers, as in `70+53` for 50 and 73, slips in its sums, and can be sure of both mistakes. So more
  evaluations help little unless the checker picks the answer. `compare_countdown.yaml` has not been run.
