title: The bundled `maze` and `sudoku_diabolical` models
section: Solvers
method: '`maze` has 15,174 parameters, and trains for three minutes on 10,000 Maze10 layouts and three more on 10,000 of Maze20;
  it never sees Maze15. `sudoku_diabolical` has 28,656, and trains for ten minutes on 37,000 puzzles of the [Sudoku Exchange](https://github.com/grantm/sudoku-exchange-puzzle-bank)
  diabolical bank, which is in the public domain. Each has one training seed, and settings chosen on validation splits. The
  sampler does not look at the rules. The Sudokus came from a ready-made table of the split that `examples/split_diabolical_bank.py`
  makes; that script has run on a one-line file only.


  FLOPs count every inner loop. The paper''s accuracies are quoted, on its own mazes. **The diabolical bank is not Sudoku-Extreme**,
  on which the paper''s FLM reaches 46%, and a figure on one says nothing exact about the other.'
commands: [python benchmarks/small_solvers.py runs/diabolical/test.csv runs/small_solvers]
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32)
tables:
- - ['Test, 1,000 unseen', Budget, Mean evaluations, 'Solved, % (95% interval)', GFLOPs an evaluation, The paper's model]
  - [Maze10, '1', '1.0', 95.8 (94.4–96.9), '0.073', '119 GFLOPs, 59M parameters: 95.7%']
  - ['', '2', '2.0', 99.9 (99.4–100), '', 99.5%]
  - ['', 4 or 64, '2.1', 100 (99.6–100), '', 99.5% and 99.6%]
  - [Maze15, '4', '2.9', 99.5 (98.8–99.8), '0.165', '463 GFLOPs, 88M: 99.1%']
  - ['', '256', '2.9', 99.9 (99.4–100), '', 99.2%]
  - [Maze20, '4', '3.5', 95.6 (94.1–96.7), '0.294', '2,620 GFLOPs, 259M: 91.3%']
  - ['', '256', '4.1', 99.9 (99.4–100), '', 92.6%]
  - [Diabolical Sudoku, '8', '7.8', 26.4 (23.8–29.2), '0.024', '29 GFLOPs, 87M']
  - ['', '16', '13.2', 55.5 (52.4–58.6), '', '']
  - ['', '64', '24.8', 87.8 (85.6–89.7), '', '']
  - ['', '1,024', '45.2', 99.6 (99.0–99.8), '', '']
figures: {small_solvers.png: 'Accuracy against evaluations and against FLOPs, beside the paper''s figures'}
findings: With a budget of two evaluations the paper's models are ahead on Maze15 and Maze20, where ours solves 94.2% and
  48.6%.
