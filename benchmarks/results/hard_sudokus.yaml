title: The bundled `sudoku` model
section: Solvers
method: >-
  It has 50,752 parameters and one seed. It trained for 8 minutes on an H100 that other work shared, on 30,000 puzzles,
  mostly of the players' forum's hardest list. None equals a test puzzle up to symmetry. An evaluation runs 16 layers.
  The sampler does not look at the rules: it restarts every 12 evaluations, and stops when it is confident. The
  Sudoku-Extreme puzzles are **a sample of 500 from its training split**, which has the test split's mix. Published
  figures are on the test split, and with other training data.
commands:
- python examples/mix_sudoku_lists.py HARDEST 17_CLUE DIABOLICAL runs/sudokus
- latent-reasoning train examples/recipes/solvers/sudoku_hard.yaml
- latent-reasoning eval runs/sudoku_hard --data extreme_sample_test.csv --num_steps 16 48 128 4096 --samplers held
  --num_timed 0 --batch_size 2000 --output_dir runs/extreme
- latent-reasoning eval runs/sudoku_hard --data diabolical_test.csv top1465_test.txt --num_steps 4096 --samplers held
  --num_timed 0 --batch_size 2000 --output_dir runs/others
- python benchmarks/hard_sudokus.py runs/extreme runs/others --figure docs/figures/hard_sudokus.png
version: 0.2.0
hardware: an H100, in bfloat16, with torch 2.11
tables:
- - [Test, Puzzles, Budget, Mean evaluations, Mean GFLOPs, 'Solved, %']
  - [extreme_sample_test, '500', '16', '10.1', '1.73', 58.0 (53.6–62.2)]
  - [extreme_sample_test, '500', '48', '21.1', '3.61', 73.0 (68.9–76.7)]
  - [extreme_sample_test, '500', '128', '38.8', '6.63', 82.4 (78.8–85.5)]
  - [extreme_sample_test, '500', '4,096', '107.3', '18.32', 100.0 (99.2–100.0)]
  - [diabolical_test, '1,000', '4,096', '6.4', '1.09', 100.0 (99.6–100.0)]
  - [top1465_test, '1,465', '4,096', '25.7', '4.39', 100.0 (99.7–100.0)]
figures: {hard_sudokus.png: 'Accuracy on Sudoku-Extreme against FLOPs, beside two published models'}
findings: >-
  On one busy core of an AMD EPYC, in float32 and with `--compile`, it also solves all 500, in 121 evaluations and 0.8
  seconds each on average. Published figures on Sudoku-Extreme are 46.3% for the FLM paper, 87.4% for TRM and 99.8% at
  best. Within 128 evaluations it is behind Sotaku's 96.3%.
