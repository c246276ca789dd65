title: The bundled `maze_hard` model
section: Solvers
method: 'It has 24,419 parameters, and one training seed. It had 14,000 updates of 32 on squares of 10×10 cut from 900 of
  the 1,000 public training mazes, and 22,000 of 4 on those mazes whole, under their symmetries: 24 minutes of one core in
  all. The other 100 chose the settings. **Besides the answers, it was taught the working of a breadth-first search**, loop
  by loop (`working_weight`), and the published models were not. When it answers, no code searches or looks at the rules.
  An evaluation has 128 loops, so it follows paths of fewer than 256 moves.'
commands: [python examples/crop_mazes.py maze_hard_train.csv runs/maze_hard_data, latent-reasoning train examples/recipes/solvers/maze_hard_crops.yaml,
  latent-reasoning train examples/recipes/solvers/maze_hard.yaml, python examples/bundle_checkpoint.py runs/maze_hard maze_hard,
    latent-reasoning eval maze_hard --data maze_hard_test.csv --samplers held --num_steps 4 --batch_size 10]
version: 0.2.0
hardware: one core of an AMD EPYC with AVX-512; trained in bfloat16, tested in float32
tables:
- - [Model, Test mazes, Mean evaluations, 'A shortest path, %', 'Exact match, %']
  - ['`maze_hard`', '1,000', '3.0', 99.6 (99.0–99.8), '99.6']
  - ['TRM, quoted', '1,000', '', '90.7', '85.3']
  - ['The best published of each, quoted', '1,000', '', '99.9', '87.0']
findings: The targets, 99% and 88%, are met. Every maze has several shortest paths, and the label is the one that a search
  finds in a fixed order of directions. The working teaches that order, which is why the two figures agree.
