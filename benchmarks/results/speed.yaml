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
  - [generate, a batch of 1, '79.4', 'Transformers'' `generate`, as many steps (25)', '61.6', 0.79 (0.75 to 0.83), 1.6%]
  - [generate, a batch of 64, '162', 'Transformers'' `generate`, as many steps (26)', '190', 1.14 (0.86 to 1.25), 4.8%]
  - [pipeline, a batch of 1, '72.3', '`generate`', '80', 1.13 (1.05 to 1.14), 1.8%]
  - [pipeline, a batch of 64, '187', '`generate`', '176', 1.01 (0.87 to 1.06), 4.2%]
  - [thought, one thought in a batch of 1, '3', a token on the same engine, '2.29', 0.76 (0.75 to 0.78), 1.7%]
  - [thought, one thought in a batch of 64, '6.77', a token on the same engine, '4.1', 0.68 (0.55 to 0.69), 3.2%]
  - [start, '`run` in a new process', '6,654', importing Transformers' model class, '5,478', 0.85 (0.82 to 0.86), '']
  - [run, a file of 1, '151', 'the pipeline, loaded already', '64.3', 0.47 (0.42 to 0.49), 0.8%]
  - [run, a file of 256, '1,851', 'the pipeline, loaded already', '1,607', 0.85 (0.81 to 0.88), 1.7%]
  - [eval, a file of 1, '159', 'the pipeline, loaded already', '74.2', 0.48 (0.47 to 0.49), 0.8%]
  - [eval, a file of 256, '1,951', 'the pipeline, loaded already', '1,571', 0.81 (0.79 to 0.81), 1.6%]
  - [serve, a request of one client, '86.1', the pipeline, '66.6', 0.81 (0.77 to 0.88), '']
  - [serve, a request of 16 clients, '8.41', one client, '86.9', 10.13 (9.63 to 10.35), '']
  - [serve, a request beside one of 221 tokens, '156', alone, '88.1', 0.58 (0.52 to 0.59), '']
  - [solve, a batch of 1 Sudokus, '31', 1 at once, '31.1', 1.00 (1.00 to 1.02), 6.2%]
  - [solve, a batch of 64 Sudokus, '834', 4 at once, '830', 1.01 (0.97 to 1.24), 14.9%]
  - [solve, a batch of 64 Sudokus, '834', 64 at once, '1,098', 1.28 (1.25 to 1.36), 14.9%]
  - [train, '`text_cot`, 1,000 positions of 8 rows, 2 layers of 64', '45.2', 'the same, padded', '44.5', 0.97 (0.86 to 0.99),
    8.0%]
  - [train, '`text_cot`, 1,000 positions of 8 rows, 2 layers of 64', '45.2', 'TRL''s `SFTTrainer` with packing, on the text',
    '45.4', 1.01 (0.84 to 1.04), 8.0%]
  - [train, '`crvae`, 1,000 positions of 8 rows, 2 layers of 64', '32.6', 'the same, padded', '32.7', 1.01 (0.86 to 1.03),
    11.1%]
  - [train, '`crvae`, 1,000 positions of 8 rows, 2 layers of 64', '32.6', 'TRL''s `SFTTrainer` with packing, on the text',
    '48', 1.47 (1.32 to 1.47), 11.1%]
  - [train, '`atf`, 1,000 positions of 8 rows, 2 layers of 64', '47.8', 'the same, padded', '46.1', 0.96 (0.94 to 0.97), 7.6%]
  - [train, '`atf`, 1,000 positions of 8 rows, 2 layers of 64', '47.8', 'TRL''s `SFTTrainer` with packing, on the text', '52.9',
    1.11 (0.97 to 1.12), 7.6%]
  - [train, '`colar`, 1,000 positions of 8 rows, 2 layers of 64', '37.8', 'the same, padded', '36.8', 0.98 (0.87 to 1.04),
    9.6%]
  - [train, '`colar`, 1,000 positions of 8 rows, 2 layers of 64', '37.8', 'TRL''s `SFTTrainer` with packing, on the text',
    '48.6', 1.29 (1.21 to 1.29), 9.6%]
  - [train, '`coconut`, 1,000 positions of 8 rows, 2 layers of 64', '94.6', 'TRL''s `SFTTrainer` with packing, on the text',
    '53.4', 0.56 (0.47 to 0.60), 3.8%]
  - [train, '`codi`, 1,000 positions of 8 rows, 2 layers of 64', '47.6', 'TRL''s `SFTTrainer` with packing, on the text',
    '47.2', 0.99 (0.91 to 1.09), 7.6%]
  - [train, '`text_cot`, 1,000 positions of 16 rows, 2 layers of 256', '139', 'the same, padded', '188', 1.35 (1.31 to 1.61),
    41.5%]
  - [train, '`text_cot`, 1,000 positions of 16 rows, 2 layers of 256', '139', 'TRL''s `SFTTrainer` with packing, on the text',
    '165', 1.18 (1.12 to 1.31), 41.5%]
  - [train, '`crvae`, 1,000 positions of 16 rows, 2 layers of 256', '119', 'the same, padded', '190', 1.60 (1.43 to 1.70),
    48.4%]
  - [train, '`crvae`, 1,000 positions of 16 rows, 2 layers of 256', '119', 'TRL''s `SFTTrainer` with packing, on the text',
    '150', 1.29 (1.24 to 1.34), 48.4%]
  - [train, '`atf`, 1,000 positions of 16 rows, 2 layers of 256', '130', 'the same, padded', '140', 1.08 (1.02 to 1.08), 44.4%]
  - [train, '`atf`, 1,000 positions of 16 rows, 2 layers of 256', '130', 'TRL''s `SFTTrainer` with packing, on the text',
    '146', 1.12 (1.07 to 1.14), 44.4%]
  - [train, '`colar`, 1,000 positions of 16 rows, 2 layers of 256', '127', 'the same, padded', '172', 1.38 (1.24 to 1.38),
    45.6%]
  - [train, '`colar`, 1,000 positions of 16 rows, 2 layers of 256', '127', 'TRL''s `SFTTrainer` with packing, on the text',
    '162', 1.28 (1.16 to 1.42), 45.6%]
  - [train, '`coconut`, 1,000 positions of 16 rows, 2 layers of 256', '155', 'TRL''s `SFTTrainer` with packing, on the text',
    '162', 1.02 (1.02 to 1.07), 37.2%]
  - [train, '`codi`, 1,000 positions of 16 rows, 2 layers of 256', '163', 'TRL''s `SFTTrainer` with packing, on the text',
    '153', 0.96 (0.94 to 0.96), 35.5%]
  - [train_solver, '`flm`, a step on 8 Sudokus, 2 layers of 64', '33.4', a plain PyTorch loop, '30', 0.89 (0.88 to 0.92),
    18.9%]
  - [train_solver, '`flm`, a step on 16 Sudokus, 2 layers of 256', '280', a plain PyTorch loop, '282', 0.98 (0.98 to 1.06),
    55.5%]
  - [grpo, a step on 8 answers, '150', 'TRL''s `GRPOTrainer` on the backbone, made to write the rationales'' 135 tokens',
    '484', 3.18 (2.93 to 3.27), '']
  - [grpo, a step on 64 answers, '327', 'TRL''s `GRPOTrainer` on the backbone, made to write the rationales'' 135 tokens',
    '1,258', 3.81 (3.78 to 4.29), '']
findings: >-
  The thought model is `multiplication`. ATF gains least from packing because its rows differ least in length: 81% of
  its larger padded batch is useful already, against 66% of the text's.
