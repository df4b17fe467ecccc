"""Answers a prompt with an exported language model, token by token and without PyTorch."""

import argparse
import json
import operator
import sys
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import wick

PRECISIONS = ["float32", "bfloat16", "int8", "int4"]


def greedy(model: wick.Model, prompt: list[int], end_token: int, most: int) -> Iterator[int]:
    """The likeliest continuation. The model's cache holds the tokens at earlier positions."""
    read, unread = 0, prompt
    for _ in range(most):
        positions = read + np.arange(len(unread))
        token = int(model(np.array([unread]), positions).numpy().argmax())
        yield token
        if token == end_token:
            return
        read, unread = read + len(unread), [token]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as export.py wrote it")
    parser.add_argument("prompt", nargs="?", help="without one, repeats and checks the sample")
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--precision", choices=PRECISIONS, default="float32")
    args = parser.parse_args()

    settings = json.loads((args.folder / "settings.json").read_text())
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    text, most = args.prompt, args.max_tokens
    if text is None:
        text, most = settings["sample_prompt"], len(settings["sample_answer"])
    prompt = tokenizer.encode(settings["template"].replace("{prompt}", text)).ids
    most = min(most, settings["capacity"] - len(prompt))
    if most < 1:
        sys.exit(f"no room to answer: {len(prompt)} of {settings['capacity']} tokens are taken")

    started = time.perf_counter()
    model = wick.load(args.folder / "model.pt2", precision=args.precision)
    times, answer = [time.perf_counter()], []
    stream = DecodeStream(skip_special_tokens=True)
    for token in greedy(model, prompt, settings["end_token"], most):
        times.append(time.perf_counter())
        answer.append(token)
        print(stream.step(tokenizer, token) or "", end="", flush=True)

    print(f"\n\nload: {times[0] - started:.2f} s")
    print(f"prompt: {len(prompt)} tokens, {len(prompt) / (times[1] - times[0]):.0f} a second")
    if steps := len(answer) - 1:
        print(f"answer: {len(answer)} tokens, {steps / (times[-1] - times[1]):.1f} a second")
    if args.prompt is None:
        expected = settings["sample_answer"]
        agreed = sum(takewhile(bool, map(operator.eq, answer, expected)))
        print(f"the first {agreed} of PyTorch's {len(expected)} tokens are the same")
        # A reduced precision may pick another of two tokens whose scores are close.
        if answer != expected and args.precision == "float32":
            sys.exit(f"PyTorch answered: {tokenizer.decode(expected)}")


if __name__ == "__main__":
    main()
