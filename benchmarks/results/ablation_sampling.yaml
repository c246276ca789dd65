title: 'Ablation: sampling'
section: Thought models
method: The bundled `word_problems` on its 108 validation problems, at 24 flow steps.
commands: [python benchmarks/atf_ablations.py sampling runs/ablations]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon 2.00GHz, with torch 2.13.0+cpu
tables:
- - [Change, '`accuracy`']
  - [none, '0.796']
  - ['`guess_temperature: 1`', '0.796']
  - ['`thought_guidance: 1`', '0.796']
findings: Neither changes the accuracy of the fully trained model, though both change its thoughts. They were chosen on a
  shorter run.
