"""Times Whisper from transformers' own recipe, and a mixture of experts, beside their peers."""

import subprocess
import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import timing
import torch
import torch.nn.functional as F
import transformers
from workloads import Program

import wick

sys.path.append(str(Path(__file__).parents[1] / "examples/transcribe"))
import export
import transcribe

SPEECH = (
    "A candle needs a wick to draw the melted wax up to the flame. Without one it would not burn "
    "for long. The first ones were made of reeds, and later of cotton."
)


def report(title: str, calls: dict) -> None:
    times = timing.milliseconds(calls, rounds=3)
    figures = (f"{name} {ms:.3g} ms ({ms / times['wick']:.2f})" for name, ms in times.items())
    print(f"{title}: {', '.join(figures)}")


def loaded(module: torch.nn.Module, *inputs: torch.Tensor) -> wick.Model:
    return wick.load(torch.export.export(module, inputs))


class HandWritten(torch.nn.Module):
    """A decoder's step whose keys and values of the sound were computed beforehand."""

    def __init__(self, model: torch.nn.Module, states: torch.Tensor) -> None:
        super().__init__()
        self.decoder, self.heads = model.get_decoder(), model.config.decoder_attention_heads
        crossing = [layer.encoder_attn for layer in self.decoder.layers]
        heard = [[self.split(f(states)) for f in (a.k_proj, a.v_proj)] for a in crossing]
        self.heard = torch.nn.Buffer(torch.stack([torch.stack(pair) for pair in heard]))
        self.said = torch.nn.Buffer(0 * self.heard[..., : model.config.max_target_positions, :])

    def split(self, x: torch.Tensor) -> torch.Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def attend(self, layer: torch.nn.Module, x: torch.Tensor, *rest: torch.Tensor) -> torch.Tensor:
        y = F.scaled_dot_product_attention(self.split(layer.q_proj(x)), *rest)
        return layer.out_proj(y.transpose(1, 2).flatten(2))

    def forward(self, token: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        decoder = self.decoder
        x = decoder.embed_tokens(token) + decoder.embed_positions.weight[position]
        mask = torch.arange(self.said.size(-2))[None] <= position
        for layer, said, heard in zip(decoder.layers, self.said, self.heard, strict=True):
            own, h = layer.self_attn, layer.self_attn_layer_norm(x)
            keys = said[0].index_copy_(2, position, self.split(own.k_proj(h)))
            values = said[1].index_copy_(2, position, self.split(own.v_proj(h)))
            x = x + self.attend(own, h, keys, values, mask)
            x = x + self.attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), *heard)
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        return F.linear(decoder.layer_norm(x), decoder.embed_tokens.weight)


def whisper(folder: Path) -> None:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(export.CHECKPOINT).eval()
    processor = transformers.AutoProcessor.from_pretrained(export.CHECKPOINT)
    export.export(model, folder / "model.pt2")
    ours = transcribe.Whisper(folder / "model.pt2")
    subprocess.run(["espeak-ng", "-w", folder / "speech.wav", SPEECH], check=True)
    sound = ours.read(folder / "speech.wav")

    states = ours.encoder(np.pad(sound, (0, ours.settings["samples"] - len(sound))))
    token, position = torch.tensor([[7]]), torch.tensor([0])
    by_hand = loaded(HandWritten(model, torch.from_dlpack(states)), token, position)
    steps = {
        "wick": lambda: ours.decoder(token, states, position),
        "written by hand": lambda: by_hand(token, position),
    }
    np.testing.assert_allclose(*(step().numpy() for step in steps.values()), atol=1e-3)
    report("Whisper, one token", steps)

    def features() -> torch.Tensor:
        return processor(sound, sampling_rate=16000, return_tensors="pt").input_features

    converted = ctranslate2.converters.TransformersConverter(export.CHECKPOINT).convert(
        str(folder / "ct2")
    )
    peer = ctranslate2.models.Whisper(converted, intra_threads=torch.get_num_threads())
    whole = {
        "wick": lambda: ours.tokens(sound),
        "generate": lambda: model.generate(features(), language="en")[0].tolist(),
        "CTranslate2": lambda: peer.generate(
            ctranslate2.StorageView.from_array(features().numpy()),
            [ours.settings["prompt"]],
            beam_size=1,
        )[0].sequences_ids[0],
    }
    print({name: len(call()) for name, call in whole.items()}, "tokens")
    report(f"Whisper, {len(sound) / 16000:.0f} s of speech", whole)


def experts(tokens: int) -> None:
    config = transformers.Qwen3MoeConfig(
        vocab_size=99,
        hidden_size=512,
        moe_intermediate_size=256,
        num_hidden_layers=1,
        num_experts=64,
        num_experts_per_tok=4,
    )
    mixture = transformers.AutoModelForCausalLM.from_config(config).model.layers[0].mlp.eval()
    x = torch.randn(1, tokens, 512)
    model = loaded(Program(lambda layer, x: layer(x), mixture), x)
    torch.testing.assert_close(torch.from_dlpack(model(x)), mixture(x))
    report(f"64 experts, {tokens} tokens", {"wick": lambda: model(x), "eager": lambda: mixture(x)})


if __name__ == "__main__":
    timing.keep_freed_memory()
    with torch.no_grad(), tempfile.TemporaryDirectory() as temporary:
        whisper(Path(temporary))
        experts(1)
        experts(512)
