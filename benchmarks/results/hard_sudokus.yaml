title: The bundled `sudoku` model
section: Solvers
method: 'It has 76,032 parameters, and one training seed. It had 12,000 updates of 16 rollout steps, about 35 minutes of one
  core, on puzzles drawn from 56,000: 47,000 of the players'' forum''s hardest list, 3,000 with 17 clues and 6,000 diabolical
  ones. None equals a test puzzle up to symmetry. The settings were chosen on 1,000 other puzzles of the hardest list. The
  sampler does not look at the rules: it restarts every 24 evaluations, and stops when it is confident. The Sudoku-Extreme
  puzzles are **a sample of 500 from its training split**, which has the test split''s mix; published figures are on the test
  split, and with other training data. The lists'' unique solutions were found by another program than the script''s search,
  which agrees on the 136 that were compared.'
commands: [python examples/mix_sudoku_lists.py HARDEST 17_CLUE DIABOLICAL runs/sudokus, latent-reasoning train examples/recipes/solvers/sudoku_hard.yaml,
  latent-reasoning eval sudoku --data extreme_sample_test.csv --num_steps 16 128 1024 16384 --samplers held --compile --num_timed
    0 --batch_size 2000 --rows_at_once 16 --output_dir runs/extreme, latent-reasoning eval sudoku --data diabolical_test.csv
    top1465_test.txt --num_steps 16384 --samplers held --compile --num_timed 0 --batch_size 2000 --rows_at_once 16 --output_dir
    runs/others, python benchmarks/hard_sudokus.py runs/extreme runs/others --figure docs/figures/hard_sudokus.png]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon, with torch 2.13.0+cpu; top1465 on an AMD EPYC
tables:
- - [Test, Puzzles, Budget, Mean evaluations, Mean GFLOPs, 'Solved, %']
  - [extreme_sample_test, '500', '16', '14.5', '0.93', 19.0 (15.8–22.7)]
  - [extreme_sample_test, '500', '128', '90.1', '5.78', 41.8 (37.6–46.2)]
  - [extreme_sample_test, '500', '1,024', '420.7', '27.00', 75.2 (71.2–78.8)]
  - [extreme_sample_test, '500', '16,384', '950.3', '60.99', 99.8 (98.9–100.0)]
  - [diabolical_test, '1,000', '16,384', '29.2', '1.87', 100.0 (99.6–100.0)]
  - [top1465_test, '1,465', '16,384', '195.9', '12.57', 100.0 (99.7–100.0)]
figures: {hard_sudokus.png: 'Accuracy on Sudoku-Extreme against FLOPs, beside two published models'}
findings: The targets, 95% on Sudoku-Extreme and 99.5% on the diabolical test, are met. Published figures on Sudoku-Extreme
  are 46.3% for the FLM paper, 87.4% for TRM and 99.8% at best. This model gets there by many short tries, so at a small budget
  it is well behind Sotaku.
