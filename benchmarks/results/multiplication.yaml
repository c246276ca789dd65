title: Multiplication, 4×4 digits, beside its twins
section: Thought models
method: The `atf` run is bundled as `multiplication`, there with fewer flow steps than the 24 of this table. All three have one three-layer backbone from scratch, the same 40,000
  generated problems and one seed. The test set is Deng et al.'s, and its pairs are left out of training in either order.
  A thought stands for one line of our working, which is 8 tokens of text. The published working is shorter, 46 tokens, which
  is 2.9 times the thoughts.
commands: [python examples/convert_multiplication.py mult_4x4_test.txt runs/mult_4x4_test.jsonl, latent-reasoning compare
    examples/recipes/compare_multiplication.yaml --evaluation.num_timed 0]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - ['mult\_4x4\_test.jsonl, 1,000 problems', 'Accuracy, %', Thoughts swapped, Reasoning steps, With the answer, Training
      FLOPs]
  - [text\_cot, 78.1 (75.4–80.6), '', '128.0', '135.8', '9.4e+12']
  - [no\_thoughts, 0.0 (0.0–0.4), '', '0.0', '7.8', '8.8e+12']
  - [atf, 99.4 (98.7–99.7), '0.0', '16.0', '23.8', '8.5e+12']
  - [Always the commonest answer, '0.1', '', '', '', '']
