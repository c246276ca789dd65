"""How an ATF checkpoint refers to its CR-VAE: by Hub id, or as a subfolder, and never by a local path."""

import os
from typing import Any

from transformers import PreTrainedConfig

from latent_reasoning.modeling.thoughts.adapter_weights import options_for_another_repo, pinned_commit
from latent_reasoning.modeling.thoughts.atf.configuration_atf import ATFConfig
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel

SUBFOLDER = "crvae"


class CRVAELink:
    """Holds the CR-VAE outside the model's modules, so that it is never trained, sharded or moved with them."""

    def __init__(self) -> None:
        self.model: CRVAEModel | None = None
        self.source: str | None = None
        self.hub_options: dict[str, Any] = {}

    def set(self, config: ATFConfig, crvae: CRVAEModel | str | os.PathLike) -> None:
        is_name = isinstance(crvae, str | os.PathLike)
        model = self._fetch(crvae) if isinstance(crvae, str | os.PathLike) else crvae
        require_crvae_fits(model.config, config)
        model.require_no_adapter()
        self.model = model
        config.crvae_hub_id = str(crvae) if is_name and not os.path.isdir(str(crvae)) else None
        options = options_for_another_repo(self.hub_options)
        config.crvae_revision = config.crvae_hub_id and pinned_commit(config.crvae_hub_id, **options)
        config.crvae_subfolder = None if config.crvae_hub_id else SUBFOLDER
        config.crvae_registers_per_chunk = model.config.registers_per_chunk

    def get(self, config: ATFConfig) -> CRVAEModel:
        if self.model is not None:
            return self.model
        if config.crvae_hub_id is not None:
            self.model = self._fetch(config.crvae_hub_id, getattr(config, "crvae_revision", None))
        elif config.crvae_subfolder is not None and self.source is not None:
            if os.path.isdir(self.source) and not self._is_on_disk(config):
                raise ValueError(f"The CR-VAE's folder `{config.crvae_subfolder}` is missing from {self.source}.")
            options = {**self.hub_options, "subfolder": self._subfolder(config)}
            self.model = CRVAEModel.from_pretrained(self.source, **options)
        else:
            raise ValueError(
                "This model records no CR-VAE, which its thoughts need to be read. Give it one with `set_crvae`."
            )
        return self.model

    def locate(self, config: ATFConfig, source: str, hub_options: dict[str, Any]) -> None:
        """Notes where the checkpoint came from. A local subfolder is opened now, as it may be gone by the next save."""
        self.source, self.hub_options = source, hub_options
        if config.crvae_subfolder is not None and self._is_on_disk(config):
            self.get(config)

    def _fetch(self, name: str | os.PathLike, revision: str | None = None) -> CRVAEModel:
        return CRVAEModel.from_pretrained(name, revision=revision, **options_for_another_repo(self.hub_options))

    def _subfolder(self, config: ATFConfig) -> str:
        return "/".join(filter(None, [self.hub_options.get("subfolder"), config.crvae_subfolder]))

    def _is_on_disk(self, config: ATFConfig) -> bool:
        return os.path.isdir(f"{self.source}/{self._subfolder(config)}")


def records_crvae(config: ATFConfig) -> bool:
    return config.crvae_hub_id is not None or config.crvae_subfolder is not None


def require_crvae_fits(crvae_config: PreTrainedConfig, config: ATFConfig) -> None:
    if crvae_config.model_type != "crvae":
        raise ValueError(f"`crvae` must be a CR-VAE, got a model of type `{crvae_config.model_type}`.")
    if crvae_config.latent_dim != config.latent_dim:
        raise ValueError(
            f"The CR-VAE's registers have `latent_dim` {crvae_config.latent_dim}, but the model's thoughts have "
            f"`latent_dim` {config.latent_dim}."
        )
