"""The inputs of a dump's nodes, which go by name and may name a node further down."""

from __future__ import annotations

from ...numerics.errors import unknown_name
from .catalogue import ports
from .records import AscNode, NodeError, at_line


class Connections:
    """Collects the edges of a graph by name, and connects them once every node is known."""

    def __init__(self) -> None:
        self._nodes: dict[str, AscNode] = {}
        self._wanted: list[tuple[AscNode, int, str | AscNode, int | str]] = []

    def declare(self, node: AscNode) -> None:
        """Make `node` known by its name, which only workspaces may share."""
        earlier = self._nodes.get(node.name)
        if earlier and not earlier.type == node.type == "Workspace":
            raise NodeError(node, f"has the name of the node on line {earlier.line}")
        self._nodes[node.name] = node

    def add(self, node: AscNode, producer: str, output: int | str) -> None:
        """Give `node` its next input. Of two workspaces with one name, the nearest above counts."""
        self._wanted.append((node, len(node.inputs), self._nodes.get(producer, producer), output))
        node.inputs.append(None)

    def resolve(self) -> None:
        """Connect every input that was added, or raise for an unknown node or output."""
        for node, position, producer, output in self._wanted:
            if isinstance(producer, str):
                if producer not in self._nodes:
                    raise NodeError(node, f"reads an {unknown_name('node', producer, self._nodes)}")
                producer = self._nodes[producer]
            if isinstance(output, str):
                with at_line(producer.line):
                    names = ports(producer.type).outputs
                output = names.index(output) if output in names else -1
            if not 0 <= output < len(producer.outputs):
                raise NodeError(node, f"reads an output that {producer} does not have")
            node.inputs[position] = producer.outputs[output]
