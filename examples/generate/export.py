"""Exports a small chat model with a KV cache, as one archive for the prompt and for each step."""

import argparse
import json
from pathlib import Path

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLE_PROMPT = "Why does a candle need a wick?"
SAMPLE_TOKENS = 64


class Decoder(nn.Module):
    """Reads more tokens of a text, and scores the next one. Its buffers remember the text."""

    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        super().__init__()
        self.model, self.capacity = model, capacity
        self.length = nn.Buffer(torch.tensor(0))
        config = model.config
        shape = (1, config.num_key_value_heads, capacity, config.head_dim)
        self.layers = nn.ModuleList(
            LayerCache(shape, model.dtype) for _ in range(config.num_hidden_layers)
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        start, count = self.length.item(), tokens.shape[0]
        end = start + count
        torch._check(start >= 0)
        torch._check(end <= self.capacity)
        self.length += count
        positions = torch.arange(count) + start
        visible = torch.arange(end) <= positions[:, None]
        output = self.model(
            tokens[None],
            attention_mask=visible[None, None],
            position_ids=positions[None],
            past_key_values=Step(self.layers, start),
            logits_to_keep=1,
        )
        return output.logits[0, 0].float()


class LayerCache(nn.Module):
    def __init__(self, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        super().__init__()
        self.keys = nn.Buffer(torch.zeros(shape, dtype=dtype))
        self.values = nn.Buffer(torch.zeros(shape, dtype=dtype))


class Step:
    """The cache as transformers sees it. Attention gets only the part that has been filled."""

    def __init__(self, layers: nn.ModuleList, start: int) -> None:
        self.layers, self.start = layers, start

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, layer: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        cache = self.layers[layer]
        return self.append(cache.keys, keys), self.append(cache.values, values)

    def append(self, cache: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
        count = new.shape[2]
        cache.narrow(2, self.start, count).copy_(new)
        return cache.narrow(2, 0, self.start + count)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--capacity", type=int, default=1024, help="the most tokens of one text")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)

    model = AutoModelForCausalLM.from_pretrained(CHECKPOINT, dtype=getattr(torch, args.dtype))
    # Export would treat a prompt that fills the whole cache as a case of its own.
    length = torch.export.Dim("length", min=1, max=args.capacity - 1)
    program = torch.export.export(
        Decoder(model, args.capacity).eval(), (torch.arange(3),), dynamic_shapes=({0: length},)
    )
    torch.export.save(program, args.folder / "model.pt2")

    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINT)
    tokenizer.backend_tokenizer.save(str(args.folder / "tokenizer.json"))
    template = tokenizer.apply_chat_template(
        [{"role": "user", "content": "{prompt}"}], tokenize=False, add_generation_prompt=True
    )
    sample = tokenizer(template.replace("{prompt}", SAMPLE_PROMPT), return_tensors="pt")
    answer = model.generate(**sample, max_new_tokens=SAMPLE_TOKENS, do_sample=False)
    settings = {
        "template": template,
        "dtype": args.dtype,
        "capacity": args.capacity,
        "end_token": tokenizer.eos_token_id,
        "sample_prompt": SAMPLE_PROMPT,
        "sample_answer": answer[0, sample.input_ids.shape[1] :].tolist(),
    }
    (args.folder / "settings.json").write_text(json.dumps(settings))


if __name__ == "__main__":
    main()
