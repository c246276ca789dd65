import torch
from torch._dynamo.utils import counters

from latent_reasoning import CRVAETrainer, CRVAETrainingConfig
from tests.support.tiny_models import quick_args, sums, tiny_crvae


def test_one_compilation_serves_all_layers_and_lengths_and_trains_the_same_weights(tmp_path):
    def train(**options):
        torch.manual_seed(0)
        model, _ = tiny_crvae()
        args = quick_args(CRVAETrainingConfig, tmp_path, max_steps=4, optim="sgd", learning_rate=0.1, **options)
        CRVAETrainer(model, args, sums()).train()
        return model

    plain = train()
    torch._dynamo.reset()
    counters.clear()
    with torch._dynamo.config.patch(error_on_recompile=True):
        compiled = train(torch_compile_backend="eager")
    assert counters["stats"]["unique_graphs"] > 0 and len(plain.backbone.model.layers) > 1
    torch.testing.assert_close(compiled.state_dict(), plain.state_dict())
    assert not any("forward" in vars(layer) for layer in compiled.backbone.model.layers)
