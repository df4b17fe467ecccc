"""The examples with pretrained weights, against PyTorch. `make examples` exports them first."""

import json
import runpy
import subprocess

import numpy as np
import pytest
import torch
from exporting import ROOT, python
from matplotlib.cbook import get_sample_data
from PIL import Image

pytestmark = pytest.mark.examples

EXPORTED = ROOT / "build/exported"
WITHOUT_TORCH = """
import runpy, sys
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
assert "torch" not in sys.modules
"""


def names_in(example):
    return runpy.run_path(ROOT / "examples" / example)


def run(example, *words):
    return python(WITHOUT_TORCH, ROOT / "examples" / example, *words)


def test_transcription(tmp_path):
    from transformers import AutoProcessor, WhisperForConditionalGeneration

    wav = tmp_path / "speech.wav"
    subprocess.run(["espeak-ng", "-w", wav, "The candle burns on the table all night."], check=True)
    text = run("transcribe/transcribe.py", EXPORTED / "transcribe", wav)

    whisper = names_in("transcribe/transcribe.py")["Whisper"](EXPORTED / "transcribe/model.pt2")
    checkpoint = names_in("transcribe/export.py")["CHECKPOINT"]
    processor = AutoProcessor.from_pretrained(checkpoint)
    features = processor(whisper.read(wav), sampling_rate=16000, return_tensors="pt")
    model = WhisperForConditionalGeneration.from_pretrained(checkpoint)
    tokens = model.generate(**features, language="en")
    assert text.strip() == processor.decode(tokens[0], skip_special_tokens=True).strip()
    assert "table" in text


def test_detection(tmp_path):
    photograph = get_sample_data("grace_hopper.jpg", asfileobj=False)
    lines = run("detect/detect.py", EXPORTED / "detect", photograph, tmp_path / "boxes.png")
    found = [json.loads(line) for line in lines.splitlines()]

    picture = Image.open(photograph)
    with torch.no_grad():
        want = names_in("detect/export.py")["Detector"]()(torch.tensor(np.asarray(picture)))
    boxes = want["boxes"][want["scores"] >= 0.9] * torch.tensor(picture.size * 2)
    got = torch.tensor([thing["box"] for thing in found])
    torch.testing.assert_close(got, boxes, rtol=0, atol=0.05)
    assert "person" in [thing["name"] for thing in found]
    assert (np.asarray(Image.open(tmp_path / "boxes.png")) != np.asarray(picture)).any()
