title: 3-SAT, as a puzzle of one's own
section: Solvers
method: '`three_sat.yaml` is `own_puzzle.yaml`, a file with the checker, and a clause to a patch. Here it stands beside the
  paper''s methods. Each has the same network of about 0.5M parameters, one seed, and 1,500 updates of 48 generated formulas
  of all three sizes, which take 6 to 7 minutes; CoT has 44, for equal FLOPs. All share the optimiser''s settings, which were
  chosen for the held model on Countdown. The test sets are those of Ye et al. (2025), with 1,000 formulas each. Decoding
  is greedy, with N = 8. Chance is the share of all assignments that satisfy a formula.'
commands: ['latent-reasoning compare examples/recipes/solvers/compare_three_sat.yaml  # with the test files in runs/']
version: 0.2.0
hardware: one core of an AMD EPYC (AVX2, float32), while other work used the machine
tables:
- - ['Solved, %', 5 variables, 7 variables, 9 variables]
  - [Held, 94.8 (93.2–96.0), 38.8 (35.8–41.9), 16.3 (14.1–18.7)]
  - ['Held, stopping on the checker', 97.4 (96.2–98.2), 50.6 (47.5–53.7), 23.9 (21.4–26.6)]
  - [FLM, 90.0 (88.0–91.7), 21.1 (18.7–23.7), 5.6 (4.3–7.2)]
  - ['FLM, N = 1', 90.8 (88.8–92.4), 32.2 (29.4–35.2), 11.0 (9.2–13.1)]
  - ['MDLM, entropy order', 96.2 (94.8–97.2), 39.9 (36.9–43.0), 15.2 (13.1–17.6)]
  - ['CoT, which has no trace here', 90.6 (88.6–92.3), 41.8 (38.8–44.9), 18.9 (16.6–21.4)]
  - [Chance, '3.2', '1.0', '0.3']
findings: After so little training, the held recipe is ahead of the paper's FLM and level with MDLM and CoT. The 4,000 updates
  of 128 in `three_sat.yaml` itself have not been run.
