title: Word problems on SmolLM2-135M, beside its twins
section: Thought models
method: 'The `atf` run is bundled as `word_problems`, there with fewer flow steps than the 24 of this table. The data is MAWPS (Koncel-Kedziorski et al.), with whole numbers up
  to 999, split by the question with its numbers masked: 1,032 problems to train on, 108 to choose settings, and 294 to test.
  All three runs have one seed, the same LoRA, rate and redrawn rows; the settings were chosen for ATF. Steps are written
  as `48 - 19 = 29`; without the spaces, text would take about a quarter fewer tokens. ATF''s head also warms up for four
  minutes on the steps alone, which the FLOPs leave out, and which the twins have no counterpart to.'
commands: [python examples/split_mawps.py mawps.jsonl runs/mawps, latent-reasoning compare examples/recipes/compare_word_problems.yaml
    --evaluation.num_timed 0]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - ['test.jsonl, 294 problems', 'Accuracy, %', Thoughts swapped, Reasoning steps, With the answer, Training FLOPs]
  - [text\_cot, 68.7 (63.2–73.7), '', '14.1', '15.8', '1.7e+14']
  - [no\_thoughts, 11.9 (8.7–16.1), '', '0.0', '1.9', '1.5e+14']
  - [atf, 76.9 (71.7–81.3), '1.4', '4.2', '6.0', '1.5e+14']
  - [Always the commonest answer, '6.5', '', '', '', '']
