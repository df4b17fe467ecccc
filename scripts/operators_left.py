"""The operators of ATen that run on the CPU and that wick lacks, by family."""

import re

import torch

import wick

KERNELS = (
    "CPU",
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)

# Each is a name, a reason and a pattern. An operator belongs to the first that it matches.
FAMILIES = [
    (
        "PyTorch's own machinery",
        "They serve its tests, its dispatcher and forward-mode gradients, and compute nothing.",
        r"^_(test_|foobar|debug_|cufft_|fw_|make_d|unpack_dual|backward$|version|to_cpu|autocast_"
        r"|functional_|(add|remove)_batch_dim|new_zeros_with|propagate_|resize_output|print"
        r"|pin_memory|fused_sdp|use_cudnn)|^(get_gradients|lift|retain_grad)$",
    ),
    (
        "questions",
        "Export answers them while it traces.",
        r"^_?(is_|has_)|_is_acceptable|_available"
        r"|^(can_cast|dim|get_device|numel|output_nr|retains_grad|size|storage_offset|stride)$",
    ),
    (
        "sparse layouts",
        "wick has COO and CSR only as far as graph networks use them.",
        r"sparse|indices|^_?values|coalesced|^(dense_dim|smm|sspaddmm|_spdiags|to_dense_backward)$",
    ),
    (
        "packed and quantised dtypes",
        "They need `torch.qint8`, float8, complex32 or one kernel's packing of weights.",
        r"quant|qparams|fbgemm|int4pack|scaled_(grouped_)?mm|prepack|prune|saturate|chalf",
    ),
    (
        "PyTorch's nested tensors and packed sequences",
        "An archive cannot take them. wick has [its own](nested.md).",
        r"nested|jagged|_padded_sequence|_packed_sequence|\.data$",
    ),
    (
        "storage",
        "They rebind or resize a tensor's memory, which a compiled graph cannot follow.",
        r"^(set|resize|shallow_copy|from_file)",
    ),
    (
        "gradients and optimisers",
        "Under `torch.compile` they are decomposed, or run in PyTorch with a warning.",
        r"backward|_jvp$|_grad$|^_amp_|^_fused_(ada|sgd)|^_foreach_powsum",
    ),
    (
        "other generators",
        "wick's random numbers come from its own stream.",
        r"sobol|philox|_generator$",
    ),
    (
        "kernels behind other operators",
        "Export records the operator that calls them, which wick has.",
        r"conv|mkldnn|_impl|_helper$|_fallback$|overrideable|_forward$|^_histogramdd|^_cast_"
        r"|^_(aminmax|batch_norm_with|compute_linear|conj_copy|neg_view_copy|fused_rms_norm|pad_enum"
        r"|reshape_from|scaled_dot_product_attention_math|transform_bias)"
        r"|^(batch_norm_update_stats|range\.default|rrelu_with_noise_)$",
    ),
]


def names_left() -> set[str]:
    """With the overload, where wick has another of that name. `out` forms are passed over."""
    overloads = set(wick.ops.names())
    names = {overload.rpartition(".")[0] for overload in overloads}
    left = set()
    for full in torch._C._dispatch_get_all_op_names():
        operator, _, overload = full.partition(".")
        name = operator.replace("::", ".")
        qualified = f"{name}.{overload or 'default'}"
        if (
            name.startswith("aten.")
            and qualified not in overloads
            and any(torch._C._dispatch_has_kernel_for_dispatch_key(full, key) for key in KERNELS)
            and not any(each.is_out for each in torch._C._get_schema(operator, overload).arguments)
        ):
            left.add((qualified if name in names else name).removeprefix("aten."))
    return left


def paragraphs() -> list[str]:
    left, found = names_left(), []
    for family, reason, pattern in FAMILIES:
        members = sorted(name for name in left if re.search(pattern, name))
        left -= set(members)
        listed = " ".join(f"`{name}`" for name in members)
        found.append(f"**{family[0].upper()}{family[1:]}.** {reason} {listed}")
    if left:
        raise SystemExit(f"these are neither defined nor in a family: {sorted(left)}")
    return found
