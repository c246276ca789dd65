title: The bundled `multiplication` model
section: Thought models
method: >-
  It is trained from scratch with one seed, and takes 16 thoughts of one flow step each. Its prompt template writes both
  numbers with four digits. No typed test problem occurs in training, in either order; the public file's were not
  left out of the 50,000 random training rows. Its text twin has been timed, but not scored.
commands:
- latent-reasoning train examples/recipes/multiplication.yaml
- 'latent-reasoning eval multiplication --data multiplication_typed  # also with --control swapped --limit 200'
- latent-reasoning eval multiplication --data mult_4x4_test.txt
version: 0.2.0
hardware: one core of an AMD EPYC, for 12 minutes
tables:
- - [Test, Problems, 'Right, %']
  - ['One to four digits, in the usual spellings', '1,000', 99.4 (98.7–99.7)]
  - ['The same, with swapped thoughts', '200', 0.5 (0.1–2.8)]
  - [Four digits by four (Deng et al.), '1,000', 98.8 (97.9–99.3)]
rank: 3
