"""Runs PyTorch programs, and PyTorch's operators, without PyTorch."""

from wick import _tensor as _tensor, fft as fft, linalg as linalg, ops as ops, special as special
from wick._compile import compile as compile
from wick._core import (
    Cancellation as Cancellation,
    CancelledError as CancelledError,
    DataDependentError as DataDependentError,
    Error as Error,
    Generator as Generator,
    Model as Model,
    OutOfMemoryError as OutOfMemoryError,
    Tensor as Tensor,
    UnsupportedError as UnsupportedError,
    __version__ as __version__,
    bfloat16 as bfloat16,
    bool as bool,
    compile_archive as compile_archive,
    complex64 as complex64,
    complex128 as complex128,
    define_operator as define_operator,
    devices as devices,
    dtype as dtype,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    from_dlpack as from_dlpack,
    get_num_threads as get_num_threads,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    load as load,
    load_compiled as load_compiled,
    load_compiled_programs as load_compiled_programs,
    load_programs as load_programs,
    load_safetensors as load_safetensors,
    manual_seed as manual_seed,
    nested as nested,
    save_safetensors as save_safetensors,
    set_num_threads as set_num_threads,
    stats as stats,
    synchronize as synchronize,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from wick._creation import as_tensor as as_tensor, tensor as tensor
from wick._functions import *  # noqa: F403
from wick._grad import grad as grad, value_and_grad as value_and_grad, vjp as vjp
from wick._spellings import *  # noqa: F403
