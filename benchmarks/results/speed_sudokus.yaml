title: Sudokus a second
section: Speed
method: 'The bundled `sudoku_diabolical` model on 128 generated puzzles with 25 clues, in three interleaved rounds. The default
  path is that of version 0.1, in batches of 64. The others refill their rows: 16 in PyTorch, and 64 with `compile=True`,
  which runs the C++ kernel. The limit is the machine''s rate on one large matrix product, and the share counts the model''s
  matrix products alone.'
commands: [python -m benchmarks.speed --parts sudokus --record speed_sudokus]
version: 0.2.0
hardware: 2 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Part, Of, Figure]
  - [sudokus, default, '4,742 (4,436 to 4,759) ms']
  - [sudokus, refilled, '3,837 (3,786 to 4,090) ms']
  - [sudokus, compiled and refilled, '1,227 (1,193 to 1,270) ms']
  - [sudokus, 'default, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, default, 10% of the limit]
  - [sudokus, 'refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, refilled, 12% of the limit]
  - [sudokus, 'compiled and refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, compiled and refilled, 38% of the limit]
  - [sudokus, default / refilled, 1.16 (1.16 to 1.25)]
  - [sudokus, default / compiled and refilled, 3.75 (3.72 to 3.86)]
