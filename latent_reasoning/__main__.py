"""`python -m latent_reasoning`, the form that `torchrun -m` and `accelerate launch -m` take."""

import sys

from latent_reasoning.cli.main import main

sys.exit(main())
