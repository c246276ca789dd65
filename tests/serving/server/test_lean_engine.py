import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoConfig, AutoModelForCausalLM

from latent_reasoning.modeling.core.torch_engine import TorchEngine
from latent_reasoning.serving.server.lean_engine import LeanEngine
from tests.support.tiny_models import FAMILIES, shaken

BACKBONES = {
    **FAMILIES,
    "llama": {**FAMILIES["llama"], "attention_bias": True},
    "lfm2": {**FAMILIES["llama"], "layer_types": ["conv", "full_attention"]},  # its convolution reads the padding
}
MASK = (torch.arange(9) >= torch.arange(12)[:, None] % 7).long()


def backbone(family):
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, vocab_size=50, **BACKBONES[family]))
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight)
    return shaken(model).eval()


@pytest.mark.parametrize("family", BACKBONES)
@torch.no_grad()
def test_each_row_gets_the_logits_of_its_plain_forward(family):
    model, embeds, tokens = backbone(family), torch.randn(12, 11, 32), torch.randint(50, (12, 1))
    active, engine = torch.arange(12) % 4 > 0, LeanEngine(model, 12)
    engine.prefill(embeds[:, :9], MASK)
    engine.step(embeds[:, 9:10], active)
    engine.step(embeds[:, 10:])
    logits, fed = engine.step_tokens(tokens), torch.cat([embeds, model.get_input_embeddings()(tokens)], dim=1)
    for row, kept in enumerate(torch.cat([MASK, active[:, None], torch.ones(12, 2)], dim=1).bool()):
        expected = model(inputs_embeds=fed[row, kept][None]).logits[0, -1]
        torch.testing.assert_close(logits[row], expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_padding_and_stopped_rows_cost_no_products():
    def products(engine, active):
        with FlopCounterMode(display=False) as counter:
            engine.prefill(torch.randn(12, 9, 32), MASK, logits=False)
            engine.step(torch.randn(12, 1, 32), active, logits=False)
        return counter.get_flop_counts()["Global"][torch.ops.aten.mm]

    model = AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", vocab_size=50, **FAMILIES["llama"]))
    lean, plain = (products(engine(model, 12), torch.arange(12) < 3) for engine in (LeanEngine, TorchEngine))
    assert lean / plain == pytest.approx((int(MASK.sum()) + 3) / (12 * 10))
