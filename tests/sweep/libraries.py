"""A small model of each family in timm, transformers and diffusers, with a call that it takes.

A family is a generator of candidates. The first that PyTorch runs and exports stands for it.
"""

import functools
import inspect
import re

import diffusers
import timm
import torch
import transformers
from torch import randint, randn
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

MOST_PARAMETERS = 130e6


def is_small(build):
    with torch.device("meta"):
        return sum(weight.numel() for weight in build().parameters()) < MOST_PARAMETERS


# timm

SIZE_WORDS = "zepto atto femto pico nano xxs xxt tiny xs _ti _t small _s lite base _b".split()  # noqa: SIM905


def size_by_name(name):
    word = next((rank for rank, word in enumerate(SIZE_WORDS) if word in name), len(SIZE_WORDS))
    return "test" in name, word, [int(number) for number in re.findall(r"\d+", name)]


def timm_candidates(module):
    for name in sorted(timm.list_models(module=module), key=size_by_name)[:4]:
        build = functools.partial(timm.create_model, name)
        shape = timm.models.get_pretrained_cfg(name).input_size
        yield build, lambda _, shape=shape: [{"x": randn(1, *shape)}]


# transformers

DEPTH = r"(num|n)_(\w+_)?(layers?|blocks)|(en|de)coder_layers|depth"
#: The most that each setting may be. A family that cannot be narrowed is only made shallow.
SHALLOW = {DEPTH: 2, r"\w*vocab_size\w*": 1024, r"(num|n)_(\w+_)?experts": 8, r"\w*per_tok\w*": 2}
NARROW = SHALLOW | {
    r"(\w+_)?hidden_(size|dim)|d_model|n_embd|dim|embed_dim|emb_dim|embedding_(size|dim)": 64,
    r"\w*intermediate_size\w*|\w*ffn_(dim|hidden_size)|d_ff|n_inner|d_inner|dff": 96,
    r"(num|n)_(attention_)?heads?|(en|de)coder_attention_heads|num_(key_value|kv)_heads": 4,
    r"head_dim|d_kv|d_head|rotary_dim|kv_channels": 16,
    r"\w+_lora_rank": 32,
    r"n_group|topk_group": 1,
}


def shrunk(settings, limits):
    result = {}
    depths = {
        value for key, value in settings.items() if re.fullmatch(DEPTH, key) and is_int(value)
    }
    for key, value in settings.items():
        limit = next((most for name, most in limits.items() if re.fullmatch(name, str(key))), None)
        if isinstance(value, dict) and key.endswith("config"):
            value = shrunk(value, limits)
        elif is_int(value) and limit:
            value = min(value, limit)
        elif is_int(value) and re.search(r"token_(id|index)$|_index$", key) and value > 1000:
            value = 1000 + value % 23
        elif isinstance(value, list) and len(value) in depths and "layer" in key:
            # One layer of each kind, if there are two.
            value = [value[0], next((kind for kind in value if kind != value[0]), value[0])]
        result[key] = False if key == "use_cache" else value
    return result


def is_int(value):
    return type(value) is int


def setting(config, names, default):
    parts = [getattr(config, part, None) for part in ("vision_config", "audio_config")]
    found = (getattr(part, name, None) for part in [*parts, config] for name in names.split())
    return next((value for value in found if value), default)


def transformers_calls(model):
    """From the fullest call to the barest."""
    config = model.config
    side = setting(config, "image_size", 224)
    image = (setting(config, "num_channels", 3), *([side, side] if is_int(side) else side))
    bins = setting(config, "num_mel_bins feature_size input_feat_per_channel", 80)
    frames = 2 * setting(config, "max_source_positions", 50)
    tokens = randint(3, 20, (2, 16))
    text = {"input_ids": tokens, "attention_mask": (torch.arange(16) < torch.tensor([[16], [13]]))}
    text["attention_mask"] = text["attention_mask"].long()
    others = [
        {"pixel_values": randn(2, *image)},
        {"pixel_values": randn(1, setting(config, "num_frames", 2), *image)},
        {"input_values": randn(2, 4000)},
        {"input_values": randn(2, 1, 4000)},
        {"input_values": randn(2, setting(config, "max_length", 100), bins)},
        {"input_features": randn(2, bins, frames)},
        {"input_features": randn(2, 100, bins)},
        {"input_features": randn(2, 100, setting(config, "feature_projection_input_dim", 160))},
        {"past_values": randn(2, setting(config, "context_length", 32), 1)},
    ]
    accepted = inspect.signature(model.forward).parameters
    others = [call for call in others if call.keys() <= accepted.keys()]
    calls = [text | call for call in others] + others + [text, {"input_ids": tokens}]
    extra = {"decoder_input_ids": tokens[:, :7].clone()} if "decoder_input_ids" in accepted else {}
    return [call | extra for call in calls if call.keys() <= accepted.keys()]


def transformers_candidates(name):
    def build(limits):
        kind = getattr(transformers, name)
        settings = shrunk(kind.config_class().to_dict(), limits)
        return kind(kind.config_class.from_dict(settings))

    for limits in (NARROW, SHALLOW):
        yield functools.partial(build, limits), transformers_calls


# diffusers

UNET = {"block_out_channels": (32, 64), "layers_per_block": 1}
CODER = {"block_out_channels": (32, 64), "down_block_types": ("DownEncoderBlock2D",) * 2}
CODER |= {"up_block_types": ("UpDecoderBlock2D",) * 2}
CROSS = UNET | {"down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D")}
CROSS |= {"cross_attention_dim": 32}
BLOCKS = {"num_attention_heads": 2, "attention_head_dim": 16, "num_layers": 2}
PATCHES = BLOCKS | {"sample_size": 8, "in_channels": 4}


def diffusion_table():
    step = {"timestep": torch.tensor([500, 20])}
    words = {"encoder_hidden_states": randn(2, 7, 32)}
    pooled = {"pooled_projections": randn(2, 24)}
    latent, picture = randn(2, 4, 8, 8), randn(2, 3, 32, 32)
    joint = {"joint_attention_dim": 32, "pooled_projection_dim": 24}
    return {
        "UNet2DModel": (
            UNET
            | {"down_block_types": ("DownBlock2D", "AttnDownBlock2D")}
            | {"up_block_types": ("AttnUpBlock2D", "UpBlock2D")},
            {"sample": picture} | step,
        ),
        "UNet2DConditionModel": (
            CROSS | {"up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D")},
            {"sample": latent} | step | words,
        ),
        "UNet3DConditionModel": (
            CROSS
            | {"down_block_types": ("CrossAttnDownBlock3D", "DownBlock3D"), "attention_head_dim": 8}
            | {"up_block_types": ("UpBlock3D", "CrossAttnUpBlock3D")},
            {"sample": randn(2, 4, 3, 8, 8)} | step | words,
        ),
        "ControlNetModel": (
            CROSS | {"conditioning_embedding_out_channels": (8, 16)},
            {"sample": latent, "controlnet_cond": randn(2, 3, 16, 16)} | step | words,
        ),
        "AutoencoderKL": (CODER, {"sample": picture}),
        "AutoencoderTiny": ({}, {"sample": picture}),
        "VQModel": (CODER, {"sample": picture}),
        "DiTTransformer2DModel": (
            PATCHES,
            {"hidden_states": latent, "class_labels": torch.tensor([1, 7])} | step,
        ),
        "PixArtTransformer2DModel": (
            PATCHES | {"cross_attention_dim": 32, "caption_channels": 32},
            {"hidden_states": latent} | step | words,
        ),
        "SD3Transformer2DModel": (
            PATCHES | joint | {"caption_projection_dim": 32},
            {"hidden_states": latent} | step | words | pooled,
        ),
        "FluxTransformer2DModel": (
            BLOCKS | joint | {"num_single_layers": 1, "axes_dims_rope": (4, 4, 8)},
            {"hidden_states": randn(2, 16, 64), "img_ids": randn(16, 3), "txt_ids": randn(7, 3)}
            | {"timestep": torch.rand(2)}
            | words
            | pooled,
        ),
        "WanTransformer3DModel": (
            BLOCKS | {"text_dim": 32, "ffn_dim": 48},
            {"hidden_states": randn(2, 16, 2, 8, 8)} | step | words,
        ),
    }


def diffusers_candidates(name):
    settings, call = diffusion_table()[name]
    yield functools.partial(getattr(diffusers, name), **settings), lambda _: [call]


def families():
    base_models = {
        names if isinstance(names, str) else names[0] for names in MODEL_MAPPING_NAMES.values()
    }
    return {
        f"{library}.{name}": functools.partial(candidates, name)
        for library, names, candidates in [
            ("diffusers", diffusion_table(), diffusers_candidates),
            ("transformers", sorted(base_models), transformers_candidates),
            ("timm", timm.list_modules(), timm_candidates),
        ]
        for name in names
    }
