"""Each engine turns a workload into a call, with the settings that its guide advises for speed."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from workloads import Workload

Call = Callable[[], Any]

THREADS = len(os.sched_getaffinity(0))


class Engines:
    def __init__(self, workload: Workload, folder: Path) -> None:
        self.module, self.inputs = workload
        self.folder = folder

    def eager(self) -> Call:
        return lambda: self.module(*self.inputs)

    def inductor(self) -> Call:
        torch._dynamo.reset()
        torch._inductor.config.freezing = True
        compiled = torch.compile(self.module, fullgraph=True, dynamic=False)
        return lambda: compiled(*self.inputs)

    @cached_property
    def onnx_file(self) -> str:
        path = str(self.folder / "model.onnx")
        torch.onnx.export(self.module, self.inputs, path, verbose=False)
        return path

    def onnxruntime(self) -> Call:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(self.onnx_file, options)
        names = [slot.name for slot in session.get_inputs()]
        feed = {name: x.numpy() for name, x in zip(names, self.inputs, strict=True)}
        return lambda: session.run(None, feed)[0]

    def openvino(self) -> Call:
        import openvino

        config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        model = openvino.Core().compile_model(self.onnx_file, "CPU", config)
        request, feed = model.create_infer_request(), [x.numpy() for x in self.inputs]
        return lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]

    def wick(self, dynamic_shapes: Any = None) -> Call:
        import wick

        path = self.folder / ("dynamic.pt2" if dynamic_shapes else "static.pt2")
        program = torch.export.export(self.module, self.inputs, dynamic_shapes=dynamic_shapes)
        torch.export.save(program, path)
        model, feed = wick.load(path), [wick.from_dlpack(x) for x in self.inputs]
        return lambda: model(*feed)


# By method, as the docs name them.
TITLES = {
    "eager": "eager",
    "inductor": "Inductor",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "wick": "wick",
}
