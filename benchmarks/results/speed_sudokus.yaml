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
  - [sudokus, default, '3,299 (2,977 to 3,545) ms']
  - [sudokus, refilled, '2,647 (2,436 to 2,941) ms']
  - [sudokus, compiled and refilled, '1,120 (1,101 to 1,278) ms']
  - [sudokus, 'default, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, default, 11% of the limit]
  - [sudokus, 'refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, refilled, 14% of the limit]
  - [sudokus, 'compiled and refilled, solved', '128 of 128, in 2,731 evaluations']
  - [sudokus, compiled and refilled, 32% of the limit]
  - [sudokus, default / refilled, 1.22 (1.21 to 1.25)]
  - [sudokus, default / compiled and refilled, 2.77 (2.70 to 2.94)]
findings: 'The target, 3×, is missed. About half of the fastest path''s time is in the C++ kernel, and the rest in the PyTorch
  operations around it: the normalisation between loops, the embedding, the noise and the sampler.'
