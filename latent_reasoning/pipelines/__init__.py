"""The `latent-reasoning` pipeline."""
