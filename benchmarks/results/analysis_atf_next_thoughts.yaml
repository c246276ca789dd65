title: Next thoughts (the ATF paper's Figure 4)
section: Analyses
method: Each panel has 256 first thoughts for one question, from two models of the comparison on `arithmetic`.
commands: ['latent-reasoning analyze next_thoughts runs/baselines/flow-1 runs/baselines/mse-1 --guidance 1 4 --question "On
    Monday Mia found 3 shells, ..." --output_dir runs/analysis']
version: 0.1.0
hardware: a CPU
tables:
- - [Head, First thoughts]
  - [Flow, A mode for each of the seven days on which the working may start; 13 samples fall between them]
  - ['Flow, with guidance 4', 'Tighter modes, and none between']
  - [MSE, 'One point between the modes, which decodes to no text at all']
figures: {next_thoughts.png: 'First thoughts: seven clusters for the flow head, one point for MSE'}
verdicts: {atf_modes: Held on `arithmetic`.}
