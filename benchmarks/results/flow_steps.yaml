title: Accuracy against flow steps
section: Thought models
method: Validation problems, two samples of each, greedy text and the seed 0, on the torch engine. Each sample starts from
  the same noise at every number of steps. "Lost" counts the samples that were right at 24 steps and are now wrong.
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, python -m benchmarks.engines.flow_steps]
version: 0.2.0
hardware: 1 thread(s) of Intel Xeon, with torch 2.13.0+cpu
tables:
- - ['`word_problems`, 108 problems: flow steps', 'Accuracy, %', Lost against 24, Gained]
  - ['24', '79.6', '0', '0']
  - ['12', '79.6', '0', '0']
  - ['8', '79.6', '0', '0']
  - ['6', '80.1', '1', '2']
  - ['4', '80.1', '1', '2']
  - ['3', '77.3', '7', '2']
  - ['2', '62.0', '39', '1']
  - ['1', '79.2', '2', '1']
- - ['`multiplication`, 500 problems: flow steps', 'Accuracy, %', Lost against 24, Gained]
  - ['24', '99.2', '0', '0']
  - ['12', '99.2', '0', '0']
  - ['8', '99.2', '0', '0']
  - ['6', '99.2', '0', '0']
  - ['4', '99.2', '0', '0']
  - ['3', '99.3', '0', '1']
  - ['2', '99.3', '0', '1']
  - ['1', '99.2', '3', '3']
findings: '`word_problems` is bundled with 4 steps and `multiplication` with 1, the fewest whose accuracy is not below that
  at 24. With those, `latent-reasoning eval` gives 75.9% (70.6–80.4) and 99.4% (98.7–99.7) on their test sets, which played
  no part in the choice. One step returns about the mean thought, so raise the steps where samples should differ.'
