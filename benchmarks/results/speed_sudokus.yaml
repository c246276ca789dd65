title: Sudokus a second
section: Speed
method: The bundled `sudoku_diabolical` model on 128 generated puzzles with 25 clues, in three interleaved rounds. The default
  path is that of version 0.1, in batches of 64. The others keep 16 rows in the network, and refill them. The limit is the
  machine's rate on one large matrix product, and the share counts the model's matrix products alone.
commands: [python -m benchmarks.speed --parts sudokus]
