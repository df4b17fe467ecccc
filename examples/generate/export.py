"""Exports a small chat model with a KV cache, as one archive for the prompt and for each step."""

import argparse
import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, PreTrainedModel
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLE_PROMPT = "Why does a candle need a wick?"
SAMPLE_TOKENS = 64


class NextToken(TorchExportableModuleWithStaticCache):
    """transformers' own recipe, less the scores of all but the last position."""

    def forward(self, input_ids: torch.Tensor, cache_position: torch.Tensor) -> torch.Tensor:
        return super().forward(input_ids=input_ids, cache_position=cache_position)[0, -1]


def export(model: PreTrainedModel, capacity: int, path: Path) -> None:
    model.generation_config = GenerationConfig(use_cache=True, cache_implementation="static")
    # Export would treat a prompt that fills the whole cache as a case of its own.
    length = torch.export.Dim("length", min=1, max=capacity - 1)
    program = torch.export.export(
        NextToken(model, batch_size=1, max_cache_len=capacity),
        (torch.arange(3)[None], torch.arange(3)),
        dynamic_shapes=({1: length}, {0: length}),
    )
    torch.export.save(program, path)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capacity", type=int, default=1024, help="the most tokens of one text")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)

    model = AutoModelForCausalLM.from_pretrained(CHECKPOINT, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINT)
    tokenizer.backend_tokenizer.save(str(args.folder / "tokenizer.json"))
    template = tokenizer.apply_chat_template(
        [{"role": "user", "content": "{prompt}"}], tokenize=False, add_generation_prompt=True
    )
    sample = tokenizer(template.replace("{prompt}", SAMPLE_PROMPT), return_tensors="pt")
    answer = model.generate(**sample, max_new_tokens=SAMPLE_TOKENS, do_sample=False)
    settings = {
        "template": template,
        "capacity": args.capacity,
        "end_token": tokenizer.eos_token_id,
        "sample_prompt": SAMPLE_PROMPT,
        "sample_answer": answer[0, sample.input_ids.shape[1] :].tolist(),
    }
    (args.folder / "settings.json").write_text(json.dumps(settings))
    export(model, args.capacity, args.folder / "model.pt2")


if __name__ == "__main__":
    main()
