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
  - [sudokus, default, '4,615 (4,241 to 4,684) ms']
  - [sudokus, refilled, '4,282 (3,261 to 4,367) ms']
  - [sudokus, compiled and refilled, '1,552 (1,224 to 1,812) ms']
  - [sudokus, 'default, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, default, 9% of the limit]
  - [sudokus, 'refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, refilled, 10% of the limit]
  - [sudokus, 'compiled and refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, compiled and refilled, 27% of the limit]
  - [sudokus, default / refilled, 1.09 (1.06 to 1.30)]
  - [sudokus, default / compiled and refilled, 3.02 (2.55 to 3.46)]
