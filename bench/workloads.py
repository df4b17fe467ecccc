"""What speed is measured on: published architectures with seeded weights, and single kernels."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Workload = tuple[nn.Module, tuple[Tensor, ...]]

MINILM = {
    "hidden_size": 384,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
    "intermediate_size": 1536,
}


class Program(nn.Module):
    """`function(*modules, *inputs)` as a module, which gives every engine one plain tensor back."""

    def __init__(self, function: Callable[..., Tensor], *modules: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(modules)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*self.parts, *inputs)


def encoder(batch: int, length: int, **config: Any) -> Workload:
    from transformers import BertConfig, BertModel

    net = BertModel(BertConfig(**config), add_pooling_layer=False)
    ids = torch.randint(1000, 20000, (batch, length))
    mask = torch.ones_like(ids)
    mask[-1, length - length // 8 :] = 0
    return Program(lambda m, i, a: m(input_ids=i, attention_mask=a)[0], net), (ids, mask)


def image_model(net: nn.Module, *shape: int) -> Workload:
    """One training batch gives the batch norms statistics that keep activations in range."""
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        net.train()(torch.randn(4, *shape[1:]))
    return Program(lambda m, x: m(x)[0], net), (torch.randn(shape),)


def resnet50() -> Workload:
    from transformers import ResNetConfig, ResNetModel

    return image_model(ResNetModel(ResNetConfig()), 1, 3, 224, 224)


def mobilenet() -> Workload:
    from transformers import MobileNetV2Config, MobileNetV2Model

    return image_model(MobileNetV2Model(MobileNetV2Config()), 1, 3, 224, 224)


def group_norm_resnet18() -> Workload:
    from transformers import ResNetConfig, ResNetModel

    net = ResNetModel(
        ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    )
    for layer in list(net.modules()):
        for name, child in layer.named_children():
            if isinstance(child, nn.BatchNorm2d):
                setattr(layer, name, nn.GroupNorm(32, child.num_features))
    return image_model(net, 64, 3, 32, 32)


def smollm2() -> Workload:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )
    program = Program(lambda m, i: m(input_ids=i, use_cache=False)[0], LlamaForCausalLM(config))
    return program, (torch.randint(0, config.vocab_size, (1, 32)),)


def unet() -> Workload:
    """Stable Diffusion's, at two fifths of its width and half of its depth."""
    from diffusers import UNet2DConditionModel

    net = UNet2DConditionModel(
        block_out_channels=(128, 256, 512),
        layers_per_block=1,
        cross_attention_dim=768,
        down_block_types=("CrossAttnDownBlock2D", "CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D", "CrossAttnUpBlock2D"),
    )
    inputs = torch.randn(1, 4, 32, 32), torch.tensor([500]), torch.randn(1, 77, 768)
    return Program(lambda m, x, t, c: m(x, t, c, return_dict=False)[0], net), inputs


def policy() -> Workload:
    """So small that it measures the cost of a call."""
    layers = nn.Linear(48, 128), nn.ELU(), nn.Linear(128, 128), nn.ELU(), nn.Linear(128, 12)
    return nn.Sequential(*layers, nn.Tanh()), (torch.randn(1, 48),)


def kernel(function: Callable[..., Tensor], *arguments: Tensor | nn.Module) -> Workload:
    norms = [each for each in arguments if isinstance(each, nn.Module)]
    for parameter in (parameter for norm in norms for parameter in norm.parameters()):
        nn.init.normal_(parameter)
    return Program(function, *norms), tuple(each for each in arguments if isinstance(each, Tensor))


def safe_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    scores = scores + mask
    return torch.where(scores.isneginf().all(-1, keepdim=True), 0.0, scores.softmax(-1))


def attention(is_causal: bool) -> Workload:
    def attend(qkv: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=is_causal)

    return kernel(attend, torch.randn(1, 2048, 3, 8, 64))


def sample(logits: Tensor) -> Tensor:
    return (logits.softmax(-1) / torch.empty_like(logits).exponential_()).argmax(-1)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    x = x[:, 2:].transpose(1, 2)
    return x * cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * sin


MODELS: dict[str, Callable[[], Workload]] = {
    "minilm-1x16": lambda: encoder(1, 16, **MINILM),
    "minilm-8x128": lambda: encoder(8, 128, **MINILM),
    "bert-base-1x128": lambda: encoder(1, 128),
    "resnet50": resnet50,
    "mobilenet-v2": mobilenet,
    "smollm2-135m-1x32": smollm2,
    "diffusion-unet": unet,
    "dp-cifar10": group_norm_resnet18,
    "policy-mlp": policy,
}

KERNELS: dict[str, Callable[[], Workload]] = {
    "group-norm-silu": lambda: kernel(
        lambda norm, x: F.silu(norm(x)), nn.GroupNorm(32, 320), torch.randn(2, 320, 64, 64)
    ),
    "add-layer-norm": lambda: kernel(
        lambda norm, x, r: norm(x + r),
        nn.LayerNorm(768),
        torch.randn(2048, 768),
        torch.randn(2048, 768),
    ),
    "safe-softmax": lambda: kernel(
        safe_softmax, torch.randn(16, 512, 512), torch.full((512, 512), -torch.inf).triu()
    ),
    "attention-strided": lambda: attention(is_causal=False),
    "attention-causal": lambda: attention(is_causal=True),
    "exponential-sampling": lambda: kernel(sample, torch.randn(64, 49152)),
    "cat-cast-pad": lambda: kernel(
        lambda a, b: F.pad(torch.cat([a, b], 1), (1, 1, 1, 1)),
        torch.randn(2, 160, 64, 64),
        torch.randn(2, 160, 64, 64).half(),
    ),
    "views-rotary": lambda: kernel(
        rotate, torch.randn(4, 514, 16, 64), torch.randn(512, 64), torch.randn(512, 64)
    ),
}

# Engines draw different values, so these results cannot be compared.
RANDOM = {"exponential-sampling"}


def build(name: str) -> Workload:
    torch.manual_seed(0)
    module, inputs = (MODELS | KERNELS)[name]()
    return module.eval().requires_grad_(False), inputs
