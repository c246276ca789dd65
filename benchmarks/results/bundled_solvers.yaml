title: The bundled `maze` and `sudoku_diabolical` models
section: Solvers
method: '`maze` has 15,174 parameters, and trains for six minutes on Maze10 and Maze20. `sudoku_diabolical` has 28,656, and
  trains for ten minutes on the public-domain [Sudoku Exchange](https://github.com/grantm/sudoku-exchange-puzzle-bank) diabolical
  bank, which is not Sudoku-Extreme. Each has one seed. The paper''s figures are quoted, on its own mazes.'
commands: [python benchmarks/small_solvers.py runs/diabolical/test.csv runs/small_solvers]
version: 0.1.0
hardware: one core of an AMD EPYC
tables:
- - ['1,000 test puzzles', Budget of evaluations, 'Solved, %', The paper's FLM]
  - [Maze10, '4', 100 (99.6–100), '99.5, with 59M parameters']
  - ['Maze15, never trained on', '4', 99.5 (98.8–99.8), '99.1, with 88M']
  - [Maze20, '2', '48.6', '88.1, with 259M']
  - [Maze20, '4', 95.6 (94.1–96.7), '91.3']
  - [Diabolical Sudoku, '64', 87.8 (85.6–89.7), '']
  - [Diabolical Sudoku, '1,024', 99.6 (99.0–99.8), '']
rank: 1
