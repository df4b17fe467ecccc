"""Well-known architectures, tiny and with random weights, as a user would export them."""

import dataclasses
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import nn, randint, randn
from torch._higher_order_ops import scan, while_loop


@dataclasses.dataclass
class Architecture:
    build: Callable[[], nn.Module]
    #: Makes the keyword arguments of a call from one entry of `sizes`; the first is the example.
    inputs: Callable[..., dict]
    sizes: Sequence[tuple]
    #: Whether the decomposed program is tested too.
    decompose: bool = False


ARCHITECTURES: dict[str, Architecture] = {}
VOCABULARY = 97


def add(name, *fields, **options):
    ARCHITECTURES[name] = Architecture(*fields, **options)


def randomise(model):
    """The libraries' own initial weights are small or zero, and would hide whole branches."""
    for layer in model.modules():
        for weight in layer.parameters(recurse=False):
            if isinstance(layer, nn.Linear | nn.modules.conv._ConvNd) and weight.ndim > 1:
                weight.normal_(0, weight[0].numel() ** -0.5)
            elif weight.is_floating_point() or weight.is_complex():
                weight += 0.1 * torch.randn_like(weight)
        for name, buffer in layer.named_buffers(recurse=False):
            if name in ("running_mean", "embed"):
                buffer.normal_(0, 0.1)
    return model.eval()


def pretrained_class(name, **settings):
    def build():
        import transformers

        model = getattr(transformers, name)
        return model(model.config_class(**settings))

    return build


def diffusion_class(name, **settings):
    def build():
        import diffusers

        return getattr(diffusers, name)(**settings)

    return build


# Text


def tokens(batch, length):
    return {"input_ids": randint(3, VOCABULARY, (batch, length))}


def text(batch, length):
    kept = torch.arange(length) < length - torch.arange(batch)[:, None]
    return tokens(batch, length) | {"attention_mask": kept.long()}


def translation(batch, length):
    return text(batch, length) | {"decoder_input_ids": randint(3, VOCABULARY, (batch, length - 2))}


TEXTS = [(2, 11), (3, 26), (1, 7)]
SAME_LENGTH = [(2, 16), (3, 16), (1, 16)]
WORDS = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LAYERS = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
ENCODER = LAYERS | {"num_attention_heads": 4}
DECODER = ENCODER | WORDS | {"use_cache": False}
GROUPED = DECODER | {"num_key_value_heads": 2, "head_dim": 8}
TRANSLATOR = {
    "d_model": 32,
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 1),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 48),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 4),
}
EXPERTS = {"num_experts_per_tok": 2, "experts_implementation": "batched_mm"}

for name, kind, settings in [
    ("albert", "AlbertForMaskedLM", ENCODER | WORDS | {"embedding_size": 16}),
    ("roberta", "RobertaForSequenceClassification", ENCODER | WORDS),
    ("mpnet", "MPNetModel", ENCODER | WORDS),
    (
        "deberta",
        "DebertaV2Model",
        ENCODER
        | WORDS
        | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 8},
    ),
    (
        "modernbert",
        "ModernBertModel",
        ENCODER | WORDS | {"local_attention": 8, "cls_token_id": 1, "sep_token_id": 2},
    ),
    ("convbert", "ConvBertModel", ENCODER | WORDS | {"embedding_size": 32}),
    ("fnet", "FNetModel", LAYERS | WORDS),
    ("xlnet", "XLNetModel", WORDS | {"d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 48}),
    ("bloom", "BloomForCausalLM", WORDS | {"hidden_size": 32, "n_head": 4, "use_cache": False}),
    ("opt", "OPTForSequenceClassification", DECODER | {"ffn_dim": 48, "word_embed_proj_dim": 16}),
    ("gpt-neox", "GPTNeoXForCausalLM", DECODER),
    (
        "gpt-j",
        "GPTJForCausalLM",
        WORDS | {"n_embd": 32, "n_layer": 2, "n_head": 4, "rotary_dim": 4, "use_cache": False},
    ),
    ("gemma2", "Gemma2ForCausalLM", GROUPED | {"sliding_window": 5}),
    (
        "qwen3-moe",
        "Qwen3MoeForCausalLM",
        GROUPED | EXPERTS | {"num_experts": 4, "moe_intermediate_size": 16},
    ),
    (
        "deepseek-v3",
        "DeepseekV3ForCausalLM",
        DECODER
        | EXPERTS
        | {"num_key_value_heads": 4, "n_routed_experts": 8, "n_group": 2, "topk_group": 1}
        | {"first_k_dense_replace": 1, "moe_intermediate_size": 16, "kv_lora_rank": 8}
        | {"q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 8},
    ),
    ("lfm2", "Lfm2ForCausalLM", GROUPED | {"layer_types": ["conv", "full_attention"]}),
]:
    decompose = name in ("deberta", "gemma2", "qwen3-moe")
    # XLNet's export guards against a batch of one.
    sizes = TEXTS[:2] if name == "xlnet" else TEXTS
    add(name, pretrained_class(kind, **settings), text, sizes, decompose=decompose)

add(
    "bart",
    pretrained_class("BartForConditionalGeneration", **TRANSLATOR, **WORDS, use_cache=False),
    translation,
    TEXTS,
)

# State spaces and recurrence. Export unrolls their loops over time.

RECURRENT = WORDS | {"hidden_size": 32, "num_hidden_layers": 2, "use_cache": False}
add("mamba", pretrained_class("MambaForCausalLM", **RECURRENT, state_size=4), tokens, [(2, 16)])
add(
    "mamba2",
    pretrained_class(
        "Mamba2ForCausalLM",
        **RECURRENT,
        num_heads=4,
        head_dim=16,
        n_groups=2,
        state_size=4,
        chunk_size=8,
    ),
    tokens,
    SAME_LENGTH,
    decompose=True,
)
add("rwkv", pretrained_class("RwkvForCausalLM", **RECURRENT), tokens, SAME_LENGTH)
add(
    "qwen3-next",
    pretrained_class(
        "Qwen3NextForCausalLM",
        **GROUPED | {"layer_types": ["linear_attention", "full_attention"]},
        **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 8),
        **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
        mlp_only_layers=[0, 1],
    ),
    tokens,
    SAME_LENGTH,
)


class SelectiveScan(nn.Module):
    """A state-space layer whose loop over time stays a loop."""

    def __init__(self):
        super().__init__()
        self.project, self.decay = nn.Linear(16, 16 + 2 * 4), nn.Parameter(randn(16, 4))

    def forward(self, x):
        def step(state, inputs):
            x, rate, write, read = inputs
            state = state * (rate[..., None] * -self.decay.exp()).exp()
            state = state + (rate * x)[..., None] * write[:, None]
            return state, (state * read[:, None]).sum(-1)

        rate, write, read = (part.clone() for part in self.project(x).split([16, 4, 4], -1))
        start = x.new_zeros(x.shape[0], 16, 4)
        return scan(step, start, (x, F.softplus(rate), write, read), dim=1)[1] * F.silu(x)


class GreedyRecurrentDecoder(nn.Module):
    """A GRU encoder, and a decoder with attention that runs until every row has ended."""

    def __init__(self):
        super().__init__()
        self.embed, self.encoder = nn.Embedding(VOCABULARY, 16), nn.GRU(16, 16, batch_first=True)
        self.cell, self.head = nn.GRUCell(32, 16), nn.Linear(16, 5)

    def forward(self, input_ids):
        memory, last = self.encoder(self.embed(input_ids))

        def more(step, state, token, output):
            return (step < 9) & (token != 2).any()

        def body(step, state, token, output):
            weights = (memory @ state[..., None]).softmax(1)
            state = self.cell(torch.cat([self.embed(token), (weights * memory).sum(1)], 1), state)
            token = self.head(state).argmax(1)
            return step + 1, state, token, output.index_copy(1, step[None], token[:, None])

        batch = input_ids.shape[0]
        start = input_ids.new_zeros(()), last[0], input_ids.new_ones(batch)
        return while_loop(more, body, (*start, input_ids.new_zeros(batch, 9)))


add("selective-scan", SelectiveScan, lambda b, n: {"x": randn(b, n, 16)}, TEXTS)
add("greedy-gru", GreedyRecurrentDecoder, tokens, SAME_LENGTH)

# Vision


def image(batch, height, width):
    return {"pixel_values": randn(batch, 3, height, width)}


IMAGES = [(2, 64, 64), (3, 96, 128), (1, 128, 64)]
SQUARES = [(2, 64, 64), (3, 64, 64), (1, 64, 64)]
PATCHES = ENCODER | {"image_size": 64, "patch_size": 16}
STAGES = {"hidden_sizes": [16, 16, 24, 32], "depths": [1] * 4}
BACKBONE = STAGES | {"model_type": "resnet", "embedding_size": 8, "layer_type": "basic"}
DETECTOR = TRANSLATOR | {"num_queries": 6}


def backbone(*stages):
    return BACKBONE | {"out_features": [f"stage{stage}" for stage in stages]}


for name, kind, settings, sizes in [
    ("mobilenet-v2", "MobileNetV2Model", {"depth_multiplier": 0.25}, SQUARES),
    (
        "efficientnet",
        "EfficientNetModel",
        {"width_coefficient": 0.25, "depth_coefficient": 0.25, "hidden_dim": 320},
        IMAGES,
    ),
    ("regnet", "RegNetModel", STAGES | {"groups_width": 8, "embedding_size": 8}, IMAGES),
    ("bit", "BitModel", STAGES | {"num_groups": 2, "embedding_size": 8}, IMAGES),
    ("poolformer", "PoolFormerModel", STAGES, IMAGES),
    ("dinov2", "Dinov2Model", PATCHES, [(2, 48, 48), (3, 96, 96), (1, 80, 80)]),
    ("beit", "BeitModel", PATCHES | {"use_relative_position_bias": True}, SQUARES),
    (
        "swin-v2",
        "Swinv2Model",
        {
            "image_size": 64,
            "embed_dim": 16,
            "depths": [2, 2],
            "num_heads": [2, 4],
            "window_size": 4,
        },
        SQUARES,
    ),
    (
        "mobilevit",
        "MobileViTModel",
        {"hidden_sizes": [16, 16, 16], "neck_hidden_sizes": [8, 8, 16, 16, 16, 16, 32]},
        SQUARES,
    ),
    (
        "segformer",
        "SegformerForSemanticSegmentation",
        STAGES | {"num_attention_heads": [1, 2, 2, 4], "decoder_hidden_size": 16},
        IMAGES,
    ),
    (
        "upernet",
        "UperNetForSemanticSegmentation",
        {"backbone_config": backbone(1, 2, 3, 4), "hidden_size": 16, "use_auxiliary_head": False},
        SQUARES,
    ),
    (
        "dpt",
        "DPTForDepthEstimation",
        PATCHES
        | {"backbone_out_indices": [0, 1], "reassemble_factors": [2, 1]}
        | {"neck_hidden_sizes": [16, 24], "fusion_hidden_size": 16},
        SQUARES,
    ),
    ("detr", "DetrForObjectDetection", DETECTOR | {"backbone_config": backbone(4)}, IMAGES),
    (
        "deformable-detr",
        "DeformableDetrForObjectDetection",
        DETECTOR
        | {"backbone_config": backbone(3, 4), "num_feature_levels": 2, "decoder_layers": 2},
        SQUARES,
    ),
    (
        "rt-detr",
        "RTDetrForObjectDetection",
        DETECTOR
        | {"backbone_config": backbone(2, 3, 4), "encoder_in_channels": [16, 24, 32]}
        | {"encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3, "num_labels": 3},
        SQUARES[:1],
    ),
    (
        "yolos",
        "YolosForObjectDetection",
        PATCHES | {"image_size": [64, 64], "num_detection_tokens": 5},
        IMAGES,
    ),
]:
    decompose = name in ("efficientnet", "segformer", "deformable-detr", "dinov2")
    add(name, pretrained_class(kind, **settings), image, sizes, decompose=decompose)

add(
    "videomae",
    pretrained_class("VideoMAEModel", **ENCODER, image_size=32, num_frames=4),
    lambda batch: {"pixel_values": randn(batch, 4, 3, 32, 32)},
    [(2,), (3,), (1,)],
)


class BoxFilter(nn.Module):
    """A detector's last stage: decodes boxes, and drops the weak and the overlapping ones."""

    def forward(self, centres, logits):
        scores, labels = logits.sigmoid().max(1)
        keep = scores > 0.8
        scores, order = scores[keep].sort(descending=True)
        centres, labels = centres[keep][order], labels[keep][order]
        half = centres[:, 2:].exp() / 2
        low, high = centres[:, :2] - half, centres[:, :2] + half
        shared = torch.minimum(high[:, None], high) - torch.maximum(low[:, None], low)
        shared, area = shared.clamp(min=0).prod(2), (high - low).prod(1)
        overlap = (shared / (area[:, None] + area - shared)).triu(1)
        keep = ~((overlap > 0.1) & (labels[:, None] == labels)).any(0)
        return torch.cat([low, high], 1)[keep], scores[keep], labels[keep]


add(
    "box-filter",
    BoxFilter,
    lambda n: {"centres": randn(n, 4), "logits": randn(n, 3)},
    [(40,), (90,), (2,)],
    decompose=True,
)

# Audio

WAVES = [(2, 800), (3, 1311), (2, 640)]
FRONT = {"conv_dim": [16, 16], "conv_stride": [5, 4], "conv_kernel": [10, 4]}
SPEECH = ENCODER | FRONT | {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}

for name, kind, settings in [
    ("wav2vec2", "Wav2Vec2ForCTC", SPEECH),
    ("wavlm", "WavLMModel", SPEECH),
    ("conformer", "Wav2Vec2ConformerModel", SPEECH | {"conv_depthwise_kernel_size": 5}),
]:
    build = pretrained_class(kind, **settings)
    add(
        name, build, lambda *sizes: {"input_values": randn(sizes)}, WAVES, decompose=name == "wavlm"
    )

add(
    "dac",
    pretrained_class(
        "DacModel",
        encoder_hidden_size=4,
        decoder_hidden_size=16,
        downsampling_ratios=[2, 4],
        n_codebooks=2,
        codebook_size=16,
    ),
    lambda batch, length: {"input_values": randn(batch, 1, length)},
    [(2, 160), (3, 160), (1, 160)],
)
add(
    "hifi-gan",
    pretrained_class(
        "SpeechT5HifiGan",
        model_in_dim=8,
        upsample_initial_channel=32,
        upsample_rates=[4, 2],
        upsample_kernel_sizes=[8, 4],
    ),
    lambda batch, frames: {"spectrogram": randn(batch, frames, 8)},
    TEXTS,
    decompose=True,
)

# Time series

add(
    "patchtst",
    pretrained_class(
        "PatchTSTForPrediction",
        num_input_channels=3,
        patch_length=8,
        patch_stride=4,
        d_model=16,
        ffn_dim=32,
        num_hidden_layers=1,
    ),
    lambda batch: {"past_values": randn(batch, 32, 3)},
    [(2,), (3,), (1,)],
)

# Diffusion

LATENTS = [(2, 8, 8), (3, 16, 12), (1, 12, 20)]
BLOCKS = {"block_out_channels": (16, 32), "layers_per_block": 1, "norm_num_groups": 4}
HEADS = {"num_attention_heads": 2, "attention_head_dim": 16, "num_layers": 1}

add(
    "ddpm-unet",
    diffusion_class(
        "UNet2DModel",
        **BLOCKS,
        down_block_types=["DownBlock2D", "AttnDownBlock2D"],
        up_block_types=["AttnUpBlock2D", "UpBlock2D"],
    ),
    lambda b, h, w: {"sample": randn(b, 3, h, w), "timestep": randint(100, (b,))},
    LATENTS,
    decompose=True,
)
add(
    "vq-vae",
    diffusion_class("VQModel", block_out_channels=(16,), norm_num_groups=4, num_vq_embeddings=16),
    lambda b, h, w: {"sample": randn(b, 3, h, w)},
    LATENTS,
)
add(
    "dit",
    diffusion_class("DiTTransformer2DModel", **HEADS, sample_size=8, num_embeds_ada_norm=10),
    lambda b: {
        "hidden_states": randn(b, 4, 8, 8),
        "timestep": randint(100, (b,)),
        "class_labels": randint(10, (b,)),
    },
    [(2,), (3,), (1,)],
)
add(
    "flux",
    diffusion_class(
        "FluxTransformer2DModel",
        **HEADS,
        in_channels=4,
        num_single_layers=1,
        joint_attention_dim=16,
        pooled_projection_dim=8,
        axes_dims_rope=(4, 6, 6),
    ),
    lambda b, n: {
        "hidden_states": randn(b, n, 4),
        "encoder_hidden_states": randn(b, 5, 16),
        "pooled_projections": randn(b, 8),
        "timestep": torch.rand(b) / 10,
        "img_ids": randint(8, (n, 3)).float(),
        "txt_ids": torch.zeros(5, 3),
    },
    TEXTS,
)

# Graphs and point clouds


class GraphNetwork(nn.Module):
    """A graph convolution, graph attention, and pooling over each of the graphs in a batch."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.score = nn.Linear(8, 16), nn.Linear(16, 16), nn.Linear(32, 1)

    def forward(self, x, edges, graphs):
        nodes = torch.arange(x.shape[0])
        source, target = torch.cat([edges[:, edges[0] != edges[1]], nodes.expand(2, -1)], 1)
        scale = x.new_zeros(x.shape[0]).scatter_add(0, target, x.new_ones(target.shape)).rsqrt()
        x = self.first(x) * scale[:, None]
        x = self.second(
            (torch.zeros_like(x).index_add(0, target, x[source]) * scale[:, None]).relu()
        )
        scores = F.leaky_relu(self.score(torch.cat([x[source], x[target]], 1)))[:, 0]
        top = scale.scatter_reduce(0, target, scores, "amax", include_self=False)
        weights = (scores - top[target]).exp()
        weights = weights / torch.zeros_like(top).index_put((target,), weights, True)[target]
        x = F.elu(torch.zeros_like(x).index_add(0, target, x[source] * weights[:, None]))
        pooled = x.new_zeros(graphs.max().item() + 1, 16)
        return pooled.scatter_reduce(0, graphs[:, None].expand_as(x), x, "mean", include_self=False)


class EdgeConvolution(nn.Module):
    """DGCNN's layer, over each point's nearest neighbours."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(6, 16, 1), nn.BatchNorm2d(16), nn.LeakyReLU(0.2))

    def forward(self, points):
        nearest = torch.cdist(points, points).topk(4, largest=False).indices
        others = points[torch.arange(points.shape[0])[:, None, None], nearest]
        edges = torch.cat([others - points[:, :, None], points[:, :, None].expand_as(others)], -1)
        return F.adaptive_max_pool1d(self.layers(edges.permute(0, 3, 1, 2)).amax(-1), 1)


class FourierOperator(nn.Module):
    """A layer of a Fourier neural operator, which has complex weights."""

    def __init__(self):
        super().__init__()
        self.modes, self.skip = (
            nn.Parameter(randn(4, 4, 3, 3, dtype=torch.cfloat)),
            nn.Conv2d(4, 4, 1),
        )

    def forward(self, x):
        spectrum = torch.fft.rfft2(x)
        kept = torch.zeros_like(spectrum)
        kept[..., :3, :3] = torch.einsum("bixy,ioxy->boxy", spectrum[..., :3, :3], self.modes)
        return F.gelu(torch.fft.irfft2(kept, x.shape[-2:]) + self.skip(x))


def graph_batch(nodes, edges):
    graphs = randint(4, (nodes,)).sort().values
    return {"x": randn(nodes, 8), "edges": randint(nodes, (2, edges)), "graphs": graphs}


add("graph-network", GraphNetwork, graph_batch, [(12, 30), (40, 111), (5, 3)], decompose=True)
add("dgcnn", EdgeConvolution, lambda b, n: {"points": randn(b, n, 3)}, [(2, 11), (3, 20), (1, 7)])
add("fourier-operator", FourierOperator, lambda b, h, w: {"x": randn(b, 4, h, w)}, LATENTS)
