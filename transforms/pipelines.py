"""From the text of a pipeline to its passes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from ..dialects import new_context, plug_ins, verify
from ..numerics.errors import AscendError, unknown_name
from ..numerics.float_mode import default_float_mode
from . import all_passes

PassTable = Mapping[str, Callable[[], type[ModulePass]]]
_VERSION = re.compile(r"(?<==)\d+(?:\.\d+){2,}(?=[ }])")
"""An option's value such as 0.2.0, which xDSL reads only between quotes."""


def parse_passes(pipeline: str, available: PassTable | None = None) -> list[ModulePass]:
    """Return the configured passes of a pipeline such as `a,b{option=1}`.

    They come from `available`, or else from ours, xDSL's and those of its plug-ins.
    """
    available = available or {**plug_ins().all_passes, **all_passes()}
    return [configured(spec, available, "pass") for spec in parse_specs(pipeline)]


def parse_specs(text: str) -> list[ArgSpec]:
    """Split the text of a pipeline into names with their options, or raise an `AscendError`."""
    for options in re.findall(r"{(.*?)}", re.sub(r'"[^"]*"', "", text)):
        names = [option.partition("=")[0].replace("_", "-") for option in options.split()]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise AscendError(f"the option '{twice}' is given twice", f"the pipeline '{text}'")
    try:
        return list(parse_pipeline(_VERSION.sub(r'"\g<0>"', text)))
    except ArgSpecParseError as error:
        cause = str(error).strip().splitlines()[-1].strip()
        raise AscendError(cause, f"the pipeline '{text}'") from None


def configured(spec: ArgSpec, available: Mapping[str, Any], what: str) -> Any:
    """Return the pass, target or front end that `spec` names, built with its options.

    Errors call it a `what`.
    """
    if spec.name not in available:
        raise AscendError(unknown_name(what, spec.name, available))
    kind = available[spec.name]()
    options = [field.name.replace("_", "-") for field in fields(kind)]
    for option in spec.parameters:
        if option.replace("_", "-") not in options:
            raise AscendError(unknown_name("option", option, options), spec.name)
        if any(isinstance(number, int) and abs(number) >> 63 for number in spec.parameters[option]):
            raise AscendError(f"'{option}' does not fit in 64 bits", spec.name)
        choices = _choices(kind, option.replace("-", "_"))
        for value in spec.parameters[option] if choices else ():
            if str(value) not in choices:
                raise AscendError(unknown_name(option, str(value), choices), spec.name)
    try:
        return kind.from_spec(spec)
    except ValueError as error:
        raise AscendError(str(error).replace("typing.", ""), str(spec)) from None


def _choices(kind: type, option: str) -> list[str]:
    """Return the words that an option takes if its type is a `Literal`, or an optional one."""
    hint = get_type_hints(kind)[option]
    members = get_args(hint) if get_origin(hint) is Union else [hint]
    literals = [member for member in members if member is not NoneType]
    if any(get_origin(literal) is not Literal for literal in literals):
        return []
    return [str(word) for literal in literals for word in get_args(literal)]


@default_float_mode()
def apply_pipeline(module: ModuleOp, pipeline: str, context: Context | None = None) -> ModuleOp:
    """Apply `pipeline` to `module` in place, verifying after each pass, and return it."""
    context = context or new_context()
    for step in parse_passes(pipeline):
        step.apply(context, module)
        verify(module)
    return module
