title: Constraint puzzles of one's own
section: Solvers
method: >-
  Each is a class with `groups` and the default recipe: 1,500 updates, about 20,000 parameters and one seed. The recipe
  was chosen on other generated graphs, formulas and squares, and the queens were written after it was fixed. Minutes are
  CPU time, with making the data. The budget is 128 evaluations, and the sampler does not look at the rules. One 3-SAT
  model, trained on 5, 7 and 9 variables, takes the public sets of Ye et al. (2025), and larger satisfiable formulas at
  the threshold.
commands:
- 'latent-reasoning train examples/recipes/solvers/latin_squares.yaml --data latin10  # or colouring, three_sat, queens'
- latent-reasoning eval runs/latin_squares --data latin10 --num_steps 128 --samplers held --num_timed 0 --batch_size 1000
  --trust_remote_code
version: 0.2.0
hardware: one core of an AMD EPYC, in float32; the last three rows were tested on an H100, in bfloat16
tables:
- - [Puzzle, Minutes, Test puzzles, Mean evaluations, 'Solved, %']
  - ['Latin squares, 6×6, 42% empty', '2.4', '1,000', '3', 100.0 (99.6–100.0)]
  - ['Latin squares, 10×10, 42% empty', '7.1', '1,000', '4', 100.0 (99.6–100.0)]
  - ['3-colouring, 30 nodes, mean degree 4', '2.8', '500', '61', 95.6 (93.4–97.1)]
  - ['3-SAT, 5 variables', '1.8', '1,000', '4', 98.5 (97.5–99.1)]
  - [7 variables, '', '1,000', '24', 97.8 (96.7–98.5)]
  - [9 variables, '', '1,000', '83', 97.9 (96.8–98.6)]
  - ['20 variables, unseen', '', '500', '128', 83.4 (79.9–86.4)]
  - ['50 variables, unseen', '', '100', '128', 31.0 (22.8–40.6)]
  - ['16 queens, 6 given', '3.2', '500', '113', 95.2 (93.0–96.8)]
findings: >-
  On the puzzles with many answers the prediction often does not become confident. The sampler then uses its whole budget, and
  returns its most confident prediction, which is usually valid at the sizes that it was trained on.
