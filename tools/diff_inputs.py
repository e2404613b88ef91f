"""The `--input`s of `ascend-diff`, which each of its graphs takes in its own way."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

import numpy as np

from ..numerics.errors import AscendError, unknown_name
from ..validation.diff.graphs import Graph
from .run_arguments import assign, is_archive, split_inputs, unused_bindings
from .run_inputs import RANDOM, is_fill, looked_into, read_input


class Inputs:
    def __init__(self, arguments: Sequence[str], bound: Sequence[str]) -> None:
        self._arguments, self._bound = arguments, bound
        self._read: dict[tuple[object, ...], dict[int, np.ndarray]] = {}
        self._of_program: set[str] = set()
        self.notes: list[list[str]] = []
        """For each graph so far, those on the `bound` names that it ignores."""

    def of_graph(self, graph: Graph) -> dict[int, np.ndarray]:
        parameters = graph.kernel.inputs
        if (key := tuple(parameters)) not in self._read:
            self.notes.append(unused_bindings(graph.kernel, self._bound))
            if self._of_program:  # A body takes only some of the kernel's arguments.
                files = split_inputs(self._arguments, self._of_program)[1]
                sources = {n: files[x.name] for n, x in enumerate(parameters) if x.name in files}
            else:
                sources = assign("--input", self._arguments, parameters, complete=False)
            arrays = {n: read_input(parameters[n], text) for n, text in sources.items()}
            self._read[key] = {n: x for n, x in arrays.items() if x is not None}
        return self._read[key]

    def of_program(
        self, names: Collection[str], measured: Collection[str]
    ) -> dict[str, np.ndarray]:
        """Bindings for those of a program's tensors, `names`, that its sizes look into."""
        others, files = split_inputs(self._arguments, names)
        for unnamed in (each for each in others if not is_archive(each)):
            if "=" in unnamed and not os.path.exists(unnamed):
                raise AscendError(
                    unknown_name("argument", unnamed.partition("=")[0], sorted(names))
                )
            if measured:
                raise AscendError("name each input of this kernel, as in --input NAME=FILE")
            return {}
        self._of_program.update(names)
        whole = {name: text for name, text in files.items() if text != RANDOM and not is_fill(text)}
        return looked_into(list(measured), whole, {})
