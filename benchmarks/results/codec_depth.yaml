title: A codec of half the layers
section: Speed
method: >-
  Each codec starts from the first layers of the backbone that has learned `routes` in text, and has 600 updates of the
  paper's curriculum from 2:1 to 16:1, at one untuned rate and with one seed. The shares are of 100 validation
  rationales, and a token is predicted from the true ones before it.
commands: ['latent-reasoning train examples/recipes/routes_codec_depth.yaml  # also with 6 and 2 layers']
version: 0.2.0
hardware: one H100, in bfloat16, with torch 2.11
tables:
- - [Layers, TFLOP, Validation loss, 'Tokens, %', 'Lines decoded exactly, %']
  - ['6, all', '187', '0.129', '95.8', '0.5']
  - ['3', '97', '0.008', '99.9', '95.5']
  - ['2', '67', '0.108', '96.9', '6.3']
findings: >-
  Half the layers lost nothing. A codec's loss falls suddenly, once it starts to use its registers, and only one of the
  three had reached that point, so the size of the gap may be chance.
rank: 2
