title: Every interface and trainer beside its peer
section: Speed
method: Each time is the median of interleaved rounds after one of warm-up. The ratio is above 1 where this library is the
  faster, and has its least and its greatest in brackets. The limit is the time to read the backbone's weights once for each
  step, or to do its matrix products, at the rates that the same run measures for the machine. A model as small as the bundled
  ones spends most of its time in Python, far from either.
commands: [python -m benchmarks.speed --record speed]
version: 0.2.0
hardware: 2 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Part, Work, 'Ours, ms', Peer, 'Peer, ms', Peer / ours, Share of the limit]
  - [generate, a batch of 1, '70.9', 'Transformers'' `generate`, as many steps (25)', '59.8', 0.85 (0.84 to 0.85), 1.3%]
  - [generate, a batch of 64, '162', 'Transformers'' `generate`, as many steps (26)', '128', 0.79 (0.50 to 0.85), 4.8%]
  - [pipeline, a batch of 1, '65', '`generate`', '72.2', 1.09 (1.05 to 1.11), 1.4%]
  - [pipeline, a batch of 64, '170', '`generate`', '149', 0.88 (0.85 to 0.91), 4.6%]
  - [thought, one thought in a batch of 1, '2.92', a token on the same engine, '2.26', 0.77 (0.77 to 0.81), 1.3%]
  - [thought, one thought in a batch of 64, '5.88', a token on the same engine, '4.17', 0.73 (0.71 to 0.73), 3.7%]
  - [start, '`run` in a new process', '6,586', importing Transformers' model class, '5,372', 0.83 (0.81 to 0.85), '']
  - [run, a file of 1, '125', 'the pipeline, loaded already', '63.1', 0.51 (0.50 to 0.51), 0.7%]
  - [run, a file of 256, '1,941', 'the pipeline, loaded already', '1,864', 0.89 (0.86 to 0.96), 1.6%]
  - [eval, a file of 1, '155', 'the pipeline, loaded already', '65.4', 0.43 (0.42 to 0.47), 0.6%]
  - [eval, a file of 256, '2,302', 'the pipeline, loaded already', '1,693', 0.75 (0.74 to 0.78), 1.4%]
  - [serve, a request of one client, '95.4', the pipeline, '75.9', 0.79 (0.78 to 0.82), '']
  - [serve, a request of 16 clients, '8.93', one client, '91.8', 9.67 (5.16 to 10.57), '']
  - [serve, a request beside one of 221 tokens, '158', alone, '90.5', 0.57 (0.56 to 0.58), '']
  - [solve, a batch of 1 Sudokus, '25.9', 1 at once, '25.8', 1.00 (0.99 to 1.01), 7.4%]
  - [solve, a batch of 64 Sudokus, '690', 4 at once, '785', 1.13 (0.98 to 1.18), 18.0%]
  - [solve, a batch of 64 Sudokus, '690', 64 at once, '959', 1.32 (1.27 to 1.44), 18.0%]
  - [train, '`text_cot`, 1,000 positions of 8 rows, 2 layers of 64', '43.4', 'the same, padded', '44.1', 1.01 (1.00 to 1.05),
    8.3%]
  - [train, '`text_cot`, 1,000 positions of 8 rows, 2 layers of 64', '43.4', 'TRL''s `SFTTrainer` with packing, on the text',
    '46.5', 1.07 (1.02 to 1.09), 8.3%]
  - [train, '`crvae`, 1,000 positions of 8 rows, 2 layers of 64', '30.3', 'the same, padded', '30.3', 1.00 (0.98 to 1.00),
    12.0%]
  - [train, '`crvae`, 1,000 positions of 8 rows, 2 layers of 64', '30.3', 'TRL''s `SFTTrainer` with packing, on the text',
    '43', 1.45 (1.38 to 1.45), 12.0%]
  - [train, '`atf`, 1,000 positions of 8 rows, 2 layers of 64', '42.6', 'the same, padded', '39.9', 0.92 (0.87 to 0.94), 8.5%]
  - [train, '`atf`, 1,000 positions of 8 rows, 2 layers of 64', '42.6', 'TRL''s `SFTTrainer` with packing, on the text', '43.4',
    0.99 (0.92 to 1.02), 8.5%]
  - [train, '`colar`, 1,000 positions of 8 rows, 2 layers of 64', '32.6', 'the same, padded', '33.3', 1.00 (0.99 to 1.02),
    11.1%]
  - [train, '`colar`, 1,000 positions of 8 rows, 2 layers of 64', '32.6', 'TRL''s `SFTTrainer` with packing, on the text',
    '45.3', 1.37 (1.33 to 1.41), 11.1%]
  - [train, '`coconut`, 1,000 positions of 8 rows, 2 layers of 64', '93.9', 'TRL''s `SFTTrainer` with packing, on the text',
    '45.2', 0.48 (0.04 to 0.51), 3.9%]
  - [train, '`codi`, 1,000 positions of 8 rows, 2 layers of 64', '50.8', 'TRL''s `SFTTrainer` with packing, on the text',
    '44.3', 0.87 (0.83 to 0.90), 7.1%]
  - [train, '`text_cot`, 1,000 positions of 16 rows, 2 layers of 256', '135', 'the same, padded', '206', 1.53 (1.43 to 1.64),
    42.8%]
  - [train, '`text_cot`, 1,000 positions of 16 rows, 2 layers of 256', '135', 'TRL''s `SFTTrainer` with packing, on the text',
    '152', 1.11 (1.08 to 1.72), 42.8%]
  - [train, '`crvae`, 1,000 positions of 16 rows, 2 layers of 256', '117', 'the same, padded', '175', 1.50 (1.41 to 1.59),
    49.4%]
  - [train, '`crvae`, 1,000 positions of 16 rows, 2 layers of 256', '117', 'TRL''s `SFTTrainer` with packing, on the text',
    '161', 1.33 (1.33 to 1.38), 49.4%]
  - [train, '`atf`, 1,000 positions of 16 rows, 2 layers of 256', '147', 'the same, padded', '151', 1.03 (0.99 to 1.07), 39.3%]
  - [train, '`atf`, 1,000 positions of 16 rows, 2 layers of 256', '147', 'TRL''s `SFTTrainer` with packing, on the text',
    '153', 1.03 (1.00 to 1.08), 39.3%]
  - [train, '`colar`, 1,000 positions of 16 rows, 2 layers of 256', '134', 'the same, padded', '165', 1.23 (1.23 to 1.23),
    43.1%]
  - [train, '`colar`, 1,000 positions of 16 rows, 2 layers of 256', '134', 'TRL''s `SFTTrainer` with packing, on the text',
    '155', 1.16 (1.14 to 1.17), 43.1%]
  - [train, '`coconut`, 1,000 positions of 16 rows, 2 layers of 256', '170', 'TRL''s `SFTTrainer` with packing, on the text',
    '149', 0.89 (0.87 to 0.89), 34.0%]
  - [train, '`codi`, 1,000 positions of 16 rows, 2 layers of 256', '165', 'TRL''s `SFTTrainer` with packing, on the text',
    '154', 0.94 (0.93 to 0.96), 35.0%]
  - [train_solver, '`flm`, a step on 8 Sudokus, 2 layers of 64', '34.8', a plain PyTorch loop, '32.6', 0.94 (0.89 to 0.97),
    18.1%]
  - [train_solver, '`flm`, a step on 16 Sudokus, 2 layers of 256', '276', a plain PyTorch loop, '274', 0.99 (0.98 to 0.99),
    56.2%]
  - [grpo, a step on 8 answers, '171', 'TRL''s `GRPOTrainer` on the backbone, made to write the rationales'' 135 tokens',
    '559', 3.24 (3.20 to 3.51), '']
  - [grpo, a step on 64 answers, '302', 'TRL''s `GRPOTrainer` on the backbone, made to write the rationales'' 135 tokens',
    '1,211', 4.02 (3.87 to 4.07), '']
findings: The thought model is `multiplication`.
