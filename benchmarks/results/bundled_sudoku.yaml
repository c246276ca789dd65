title: '`sudoku_diabolical` on other puzzles, and with other options'
section: Solvers
method: '`test.csv` is the diabolical test split.'
commands: [latent-reasoning eval sudoku_diabolical --data DATA, latent-reasoning run sudoku_diabolical --file FILE --seed 0]
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32)
tables:
- - ['Other Sudokus, by `latent-reasoning eval sudoku_diabolical --data ...`', Solved, Mean evaluations]
  - [Peter Norvig's 50 easy puzzles, '50', '8']
  - [50 generated with 22 clues, '50', '24']
  - ['100 each generated with 25, 30, 40 and 60 clues', all, '25, 7, 3 and 2']
- - ['Tom Dillon''s tdoku test puzzles, by `latent-reasoning run sudoku_diabolical --file ... --seed 0`', Valid answers]
  - [10 with no solution, '0']
  - [15 with several solutions, '13']
  - [9 with one solution and 33 or 34 clues, '9']
  - [9 with one solution and 21 or 22 clues, '1']
- - ['By `latent-reasoning run sudoku_diabolical --file test.csv --seed 0`', 'Solved of 1,000', Mean evaluations]
  - ['`--restart_after 0`, with no restarts', '983', '56.1']
  - ['`--sampler held_until_valid`, which stops on the rules', '996', '40.6']
findings: 'The model is much weaker on the hardest puzzles. An empty board gets no valid answer either: with nothing to prefer,
  the prediction does not settle.'
