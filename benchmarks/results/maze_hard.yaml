title: The bundled `maze_hard` model
section: Solvers
method: It has 24,419 parameters and one seed, and trains for 24 minutes on 900 public mazes. **It was also taught the steps
  of a breadth-first search**, and the published models were not. It follows paths of fewer than 256 moves.
commands: [python examples/crop_mazes.py maze_hard_train.csv runs/maze_hard_data, latent-reasoning train examples/recipes/solvers/maze_hard_crops.yaml,
  latent-reasoning train examples/recipes/solvers/maze_hard.yaml, latent-reasoning eval maze_hard --data maze_hard_test.csv
    --samplers held --num_steps 4 --batch_size 10]
version: 0.2.0
hardware: one core of an AMD EPYC with AVX-512; trained in bfloat16, tested in float32
tables:
- - [Model, Test mazes, Mean evaluations, 'A shortest path, %', 'Exact match, %']
  - ['`maze_hard`', '1,000', '3.0', 99.6 (99.0–99.8), '99.6']
  - ['TRM, quoted', '1,000', '', '90.7', '85.3']
  - ['The best published of each, quoted', '1,000', '', '99.9', '87.0']
findings: Each maze has several shortest paths. The working teaches the order in which the label's was found, which is why
  the two figures agree.
rank: 2
