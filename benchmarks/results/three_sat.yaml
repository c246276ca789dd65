title: 3-SAT, as a puzzle of one's own
section: Solvers
method: 'The network and the method are those of `own_puzzle.yaml`, with an eighth of its training: 3,000 updates of 32 on
  generated formulas of all three sizes, about 23 minutes, with one seed. The test sets are those of Ye et al. (2025), with
  1,000 formulas each. Chance is the share of all assignments that satisfy a formula.'
commands: [latent-reasoning train examples/recipes/solvers/three_sat.yaml --per_device_train_batch_size 32 --max_steps 3000
    --eval_strategy no --max_eval_examples 30, latent-reasoning eval runs/three_sat --trust_remote_code --data 3sat5_test.jsonl
    3sat7_test.jsonl 3sat9_test.jsonl --num_steps 16 --samplers held --batch_size 100 --num_timed 0]
version: 0.2.0
hardware: one core of an AMD EPYC (AVX2, float32), while other work used the machine
tables:
- - ['Solved, %', 5 variables, 7 variables, 9 variables]
  - ['`three_sat.yaml`, shortened', 37.5 (34.6–40.5), 10.1 (8.4–12.1), 4.7 (3.6–6.2)]
  - [Chance, '3.2', '1.0', '0.3']
findings: The recipe learns the task without tuning, but this run is too short to show how well. The whole recipe and `compare_three_sat.yaml`
  have not been run.
