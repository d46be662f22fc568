"""A user's own torch module, kept as a list of tensor operations, so that its file holds no code and imports none."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from amclib.errors import InputError, first_line
from amclib.models import torchscript

MAX_STEPS = 100_000
Step = dict[str, Any]
_ARITHMETIC = {name: getattr(operator, name) for name in ("getitem", "add", "sub", "mul", "floordiv", "mod")}
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)
_MAKERS = ("zeros", "ones", "full", "empty", "arange", "linspace", "eye", "scalar_tensor", "hann_window")


def _operation(name: str) -> Callable[..., Any]:
    """Only operations that compute. A few others of torch's read or write files."""
    if name in _ARITHMETIC:
        return _ARITHMETIC[name]
    family, _, overload = name.partition(".")
    found = getattr(getattr(torch.ops.aten, family, None), overload, None)
    # The private ones skip checks of their arguments.
    if isinstance(found, torch._ops.OpOverload) and (not family.startswith("_") or family == "_to_copy"):
        takes_tensors = any("Tensor" in str(argument.type) for argument in found._schema.arguments)
        names_file = any(argument.name in ("filename", "path") for argument in found._schema.arguments)
        if not names_file and (takes_tensors or family in _MAKERS):
            return found
    raise InputError(f"the operation {name} can't be kept in a model file")


def record(module: nn.Module, window: int) -> "Graph":
    """`module` as it is now, in evaluation mode."""
    example, batch = torch.randn(4, 2, window), {0: torch.export.Dim.AUTO}
    try:
        with torchscript.quietly():
            program = torch.export.export(module.eval(), (example,), dynamic_shapes=(batch,))
    except Exception as error:  # the tracer raises many kinds
        raise InputError(f"torch.export can't follow the network ({first_line(error)})") from error
    stored = {**program.state_dict, **program.constants}
    sources = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
    numbers: dict[torch.fx.Node, int] = {}
    steps: list[Step] = []
    tensors: dict[str, Tensor] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, torch.fx.Node):
            return {"step": numbers[value]}
        if isinstance(value, list | tuple):
            return [encoded(item) for item in value]
        if isinstance(value, torch.device):
            return {"device": True}
        return {"constant": str(value).removeprefix("torch.")} if isinstance(value, _CONSTANTS) else value

    for node in program.graph.nodes:
        name = getattr(node.target, "__name__", "")
        if name.startswith("_assert"):
            continue
        numbers[node] = len(steps)
        if node.op == "output":
            steps.append({"op": "getitem", "args": [encoded(node.args[0]), 0], "kwargs": {}})
        elif node.op != "placeholder":
            named = {key: encoded(value) for key, value in node.kwargs.items()}
            steps.append({"op": name or str(node.target), "args": encoded(node.args), "kwargs": named})
        elif sources[node.name] is None:
            steps.append({"op": "input"})
        else:
            tensors[f"t{len(steps)}"] = stored[sources[node.name]].detach().clone()
            steps.append({"op": "tensor"})
    return Graph(steps, tensors)


class Graph(nn.Module):
    def __init__(self, steps: list[Step], tensors: dict[str, Tensor]) -> None:
        super().__init__()
        if len(steps) > MAX_STEPS:
            raise InputError(f"the network has more than {MAX_STEPS} operations")
        self.steps = steps
        self._operations = [None if step["op"] in ("input", "tensor") else _operation(step["op"]) for step in steps]
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def forward(self, windows: Tensor) -> Tensor:
        values: list[Any] = []

        def decoded(value: Any) -> Any:
            if isinstance(value, list):
                return [decoded(item) for item in value]
            if not isinstance(value, dict):
                return value
            if "constant" not in value:
                return values[value["step"]] if "step" in value else windows.device
            constant = vars(torch).get(value["constant"])
            return constant if isinstance(constant, _CONSTANTS) else None

        for step, operation in zip(self.steps, self._operations, strict=True):
            if operation is None:
                values.append(windows if step["op"] == "input" else self.get_buffer(f"t{len(values)}"))
            else:
                named = {key: decoded(value) for key, value in step["kwargs"].items()}
                values.append(operation(*decoded(step["args"]), **named))
        logits: Tensor = values[-1]
        return logits
