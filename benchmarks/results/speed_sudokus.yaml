title: Sudokus a second
section: Speed
method: The bundled `sudoku_diabolical` model on 128 generated puzzles with 25 clues, in three interleaved rounds. The default
  path is that of version 0.1, in batches of 64. The others keep 16 rows in the network, and refill them. The limit is the
  machine's rate on one large matrix product, and the share counts the model's matrix products alone.
commands: [python -m benchmarks.speed --parts sudokus --record speed_sudokus]
version: 0.2.0
hardware: 2 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Part, Of, Figure]
  - [sudokus, default, '3,372 (3,072 to 3,843) ms']
  - [sudokus, refilled, '2,719 (2,539 to 3,303) ms']
  - [sudokus, compiled and refilled, '1,191 (1,183 to 1,325) ms']
  - [sudokus, 'default, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, default, 11% of the limit]
  - [sudokus, 'refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, refilled, 14% of the limit]
  - [sudokus, 'compiled and refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, compiled and refilled, 31% of the limit]
  - [sudokus, default / refilled, 1.21 (1.16 to 1.24)]
  - [sudokus, default / compiled and refilled, 2.83 (2.60 to 2.90)]
