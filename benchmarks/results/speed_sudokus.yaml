title: Sudokus a second
section: Speed
method: The bundled `sudoku_diabolical` model on 128 generated puzzles with 25 clues, in three interleaved rounds. The default
  path is that of version 0.1, in batches of 64. The others keep 16 rows in the network, and refill them. The limit is the
  machine's rate on one large matrix product, and the share counts the model's matrix products alone.
commands: [python -m benchmarks.speed --parts sudokus --record speed_sudokus]
version: 0.2.0
hardware: 2 thread(s) of Intel Xeon, with torch 2.13.0+cpu
tables:
- - [Part, Of, Figure]
  - [sudokus, default, '5,665 (5,377 to 5,707) ms']
  - [sudokus, refilled, '5,259 (4,945 to 8,060) ms']
  - [sudokus, compiled and refilled, '2,376 (2,207 to 3,256) ms']
  - [sudokus, 'default, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, default, 6% of the limit]
  - [sudokus, 'refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, refilled, 6% of the limit]
  - [sudokus, 'compiled and refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, compiled and refilled, 14% of the limit]
  - [sudokus, default / refilled, 1.02 (0.71 to 1.15)]
  - [sudokus, default / compiled and refilled, 2.40 (1.74 to 2.44)]
