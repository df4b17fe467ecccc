"""Writes the operators' type stubs from the registry. The build runs it on the package's folder."""

import keyword
import re
import sys
from collections.abc import Container, Iterable
from pathlib import Path
from textwrap import indent
from types import ModuleType

from wick import _core, _functions, _spellings, _tensor, fft, linalg, special
from wick._core import Operator, Parameter

HEADER = """\
# Written by the build from the operator registry.
# mypy: disable-error-code="overload-cannot-match, overload-overlap"
from collections.abc import Sequence
from typing import Any, overload

from wick._core import Generator, Overloads, Tensor
from wick._types import DType, Number, Operand
"""

TYPES = {
    "Tensor": "Operand",
    "Scalar": "Number",
    "ScalarType": "DType",
    "Generator": "Generator",
    "float": "float",
    **dict.fromkeys(["int", "SymInt"], "int"),
    **dict.fromkeys(["bool", "SymBool"], "bool"),
    **dict.fromkeys(["str", "Device", "Layout", "MemoryFormat"], "str"),
}


def parameter_type(aten_type: str) -> str:
    if aten_type.endswith("?"):
        return f"{parameter_type(aten_type[:-1])} | None"
    if sequence := re.fullmatch(r"(.*)\[(\d*)\]", aten_type):
        item = parameter_type(sequence[1])
        return f"{item} | Sequence[{item}]" if sequence[2] else f"Sequence[{item}]"
    return TYPES.get(aten_type, "Any")


def result_type(returns: str) -> str:
    if returns == "()":
        return "None"
    if returns.startswith("("):
        results = returns[1:-1].split(", ")
        named = all(" " in result for result in results)
        return "Any" if named else f"tuple[{', '.join(map(result_type, results))}]"
    aten_type = re.sub(r"\(.*\)", "", returns).split()[0]
    if aten_type.endswith("[]"):
        return f"list[{result_type(aten_type[:-2])}]"
    return "Tensor" if aten_type == "Tensor" else TYPES.get(aten_type, "Any")


def declaration(parameter: Parameter) -> str:
    name = f"{parameter.name}_" if keyword.iskeyword(parameter.name) else parameter.name
    return f"{name}: {parameter_type(parameter.type)}{' = ...' if parameter.has_default else ''}"


def signatures(parameters: list[Parameter], *, unpack_sizes: bool) -> list[list[str]]:
    """The parameter list, and a second one where `view(2, 3)` can stand for `view([2, 3])`."""
    positional = [parameter for parameter in parameters if not parameter.keyword_only]
    leading = [declaration(parameter) for parameter in positional]
    keywords = [declaration(parameter) for parameter in parameters if parameter.keyword_only]
    forms = [[*leading, "*", *keywords] if keywords else leading]
    if unpack_sizes and positional and positional[-1].type in ("int[]", "SymInt[]"):
        forms.append([*leading[:-1], f"*{positional[-1].name}: int", *keywords])
    return forms


def definitions(name: str, forms: Iterable[tuple[list[str], Operator]]) -> str:
    lines = dict.fromkeys(
        f"def {name}({', '.join(parameters)}) -> {result_type(operator._returns)}: ...\n"
        for parameters, operator in forms
    )
    return "".join(("@overload\n" if len(lines) > 1 else "") + line for line in lines)


def function(name: str, overloads: Iterable[Operator]) -> str:
    forms = [
        (form, operator)
        for operator in overloads
        for form in signatures(operator._parameters, unpack_sizes=True)
    ]
    return definitions(name, forms)


def method(name: str, overloads: Iterable[Operator]) -> str:
    forms = []
    for operator in overloads:
        others = [parameter for parameter in operator._parameters if parameter.name != "self"]
        if len(others) < len(operator._parameters):
            forms += [(["self", *form], operator) for form in signatures(others, unpack_sizes=True)]
    return definitions(name, forms)


def overloads_class(name: str, overloads: dict[str, Operator]) -> str:
    """A class of its own for each overload, so that one named `Tensor` or `int` hides no type."""
    text, attributes = "", ""
    for overload, operator in overloads.items():
        if not keyword.iskeyword(overload):
            (form,) = signatures(operator._parameters, unpack_sizes=False)
            call = definitions("__call__", [(["_self", "/", *form], operator)])
            text += f"class _Call_{name}__{overload}:\n    {call}"
            attributes += f"    {overload}: _Call_{name}__{overload}\n"
    return f"{text}class _Overloads_{name}(Overloads):\n{attributes or '    ...'}\n"


def write_stubs(package: Path) -> None:
    aten: dict[str, dict[str, Operator]] = {
        name: vars(overloads) for name, overloads in _core.overloads_in("aten").items()
    }

    def functions(module: ModuleType, prefix: str = "", hidden: Container[str] = ()) -> str:
        names = [name for name in dir(module) if not name.startswith("_") and name not in hidden]
        return "".join(function(name, aten[prefix + name].values()) for name in names)

    methods = "".join(
        method(name, aten[name].values())
        for name in _core.operator_methods
        if name not in _tensor.MEMBERS
    )
    classes = "".join(overloads_class(name, overloads) for name, overloads in aten.items())
    members = "".join(f"    {name}: _Overloads_{name}\n" for name in aten)

    stubs = {
        "_functions.pyi": functions(_functions, hidden=_spellings.__all__),
        "fft.pyi": functions(fft, "fft_"),
        "linalg.pyi": functions(linalg, "linalg_"),
        "special.pyi": functions(special, "special_"),
        "_methods.pyi": f"class OperatorMethods:\n{indent(methods, '    ')}",
        "ops.pyi": f"{classes}class _Aten:\n{members}aten: _Aten\n"
        "def names() -> list[str]: ...\ndef __getattr__(space: str) -> Any: ...\n",
    }
    for file, text in stubs.items():
        (package / file).write_text(f"{HEADER}\n{text}")


if __name__ == "__main__":
    write_stubs(Path(sys.argv[1]))
