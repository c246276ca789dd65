"""Instruments for looking inside a model."""

from latent_reasoning.analysis.historical_support import historical_support
from latent_reasoning.analysis.interventions import interventions
from latent_reasoning.analysis.next_thoughts import next_thoughts
from latent_reasoning.analysis.page import inspection_page
from latent_reasoning.analysis.probes import probes
from latent_reasoning.analysis.retention import retention

__all__ = ["historical_support", "inspection_page", "interventions", "next_thoughts", "probes", "retention"]
