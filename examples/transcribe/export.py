"""Exports Whisper as one archive of two programs: sound to states, and one step of the decoder."""

import argparse
import json
from pathlib import Path

import torch
from torch.export.pt2_archive._package import package_pt2
from transformers import AutoProcessor, WhisperFeatureExtractor, WhisperForConditionalGeneration
from transformers.integrations.executorch import Seq2SeqLMDecoderExportableModuleWithStaticCache

CHECKPOINT = "openai/whisper-tiny"
PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"


class Listener(torch.nn.Module):
    """Whisper's log-mel spectrogram of 30 seconds, and its encoder."""

    def __init__(self, encoder: torch.nn.Module, features: WhisperFeatureExtractor) -> None:
        super().__init__()
        self.encoder, self.width, self.hop = encoder, features.n_fft, features.hop_length
        self.filters = torch.nn.Buffer(torch.tensor(features.mel_filters.T, dtype=torch.float32))

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        window = torch.hann_window(self.width)
        spectra = torch.stft(sound, self.width, self.hop, window=window, return_complex=True)
        levels = (self.filters @ spectra[:, :-1].abs().square()).clamp(min=1e-10).log10()
        levels = levels.maximum(levels.max() - 8)
        return self.encoder((levels[None] + 4) / 4).last_hidden_state


@torch.no_grad()
def export(model: WhisperForConditionalGeneration, path: Path) -> None:
    processor, config = AutoProcessor.from_pretrained(CHECKPOINT), model.config
    features, tokenizer = processor.feature_extractor, processor.tokenizer
    sound = torch.zeros(features.n_samples)
    listener = Listener(model.get_encoder(), features)
    model.lm_head = model.proj_out  # The name that transformers' recipe looks for.
    step = Seq2SeqLMDecoderExportableModuleWithStaticCache(model, config.max_target_positions, 1)
    programs = {
        "encoder": torch.export.export(listener, (sound,)),
        "decoder": torch.export.export(
            step, (torch.tensor([[0]]), listener(sound), torch.tensor([0]))
        ),
    }
    settings = {
        "rate": features.sampling_rate,
        "samples": features.n_samples,
        "capacity": config.max_target_positions,
        "prompt": tokenizer.encode(PROMPT, add_special_tokens=False),
        "end_token": tokenizer.eos_token_id,
        "never": model.generation_config.suppress_tokens,
        "never_first": model.generation_config.begin_suppress_tokens,
    }
    extras = {"settings": json.dumps(settings), "tokenizer": tokenizer.backend_tokenizer.to_str()}
    path.parent.mkdir(parents=True, exist_ok=True)
    package_pt2(str(path), exported_programs=programs, extra_files=extras)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    whisper = WhisperForConditionalGeneration.from_pretrained(CHECKPOINT).eval()
    export(whisper, parser.parse_args().folder / "model.pt2")
