"""Prints the English speech of a WAV file as text, 30 seconds at a time and without PyTorch."""

import argparse
import json
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly
from tokenizers import Tokenizer

import wick


class Whisper:
    def __init__(self, archive: Path) -> None:
        programs = wick.load_programs(archive)
        self.encoder, self.decoder = programs["encoder"], programs["decoder"]
        extras = self.encoder.extra_files()
        self.settings = json.loads(extras["settings"])
        self.tokenizer = Tokenizer.from_str(extras["tokenizer"])

    def read(self, path: Path) -> np.ndarray:
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return resample_poly(channels.mean(1), self.settings["rate"], rate)

    def tokens(self, sound: np.ndarray) -> list[int]:
        """The likeliest token at each step, for at most one window of sound."""
        settings = self.settings
        states = self.encoder(np.pad(sound, (0, settings["samples"] - len(sound))))
        tokens = list(settings["prompt"])
        for position in range(settings["capacity"] - 1):
            scores = self.decoder(np.array([[tokens[position]]]), states, np.array([position]))
            if position + 1 < len(tokens):
                continue
            scores = scores.numpy()[0, 0]
            scores[settings["never"]] = -np.inf
            if tokens == settings["prompt"]:
                scores[settings["never_first"]] = -np.inf
            if (best := int(scores.argmax())) == settings["end_token"]:
                break
            tokens.append(best)
        return tokens[len(settings["prompt"]) :]

    def transcribe(self, sound: np.ndarray) -> str:
        window = self.settings["samples"]
        pieces = (self.tokens(sound[at : at + window]) for at in range(0, len(sound), window))
        return "".join(map(self.tokenizer.decode, pieces)).strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as export.py wrote it")
    parser.add_argument("sound", type=Path)
    args = parser.parse_args()
    whisper = Whisper(args.folder / "model.pt2")
    print(whisper.transcribe(whisper.read(args.sound)))
