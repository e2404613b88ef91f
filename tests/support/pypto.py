"""PyPTO dumps for tests: the compiled samples, and small ones written here."""

import json

import numpy as np

from ascend_xdsl.formats import load, loads
from ascend_xdsl.formats.tensors import read_tensor
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.transforms.pipelines import apply_pipeline

from .graphs import assert_same_bits
from .optional import sample

I8, I32, F16, F32, U64 = 1, 3, 6, 7, 14
UB, L1, L0C, BT, DDR = 0, 1, 4, 12, 15
LOST = "Unsupported type"


class Case:
    def __init__(self, name):
        self.folder = sample(f"pypto/{name}")
        self.facts = json.loads((self.folder / "case.json").read_text())

    def load(self, stage, passes=""):
        return apply_pipeline(load(self.folder / f"{stage}.json", arch=self.facts["arch"]), passes)

    def tensors(self, role):
        return [
            read_tensor(self.folder / each["file"], as_dtype(each["dtype"]), each["shape"])
            for each in self.facts[role]
        ]

    def outputs(self, module, engine="numpy"):
        out = [
            np.zeros(each["shape"], as_dtype(each["dtype"]).numpy) for each in self.facts["outputs"]
        ]
        loop, kernel = self.facts.get("loop"), prepare(module, engine=engine)
        for step in range(loop["begin"], loop["end"], loop["step"]) if loop else [None]:
            kernel(*self.tensors("inputs"), out=out, bindings=loop and {loop["name"]: step})
        return out

    def check(self, actual, expected):
        """Compare by each output's rule."""
        for got, want, rule in zip(actual, expected, self.facts["outputs"], strict=True):
            want = want.view(got.dtype)
            if rule["compare"] == "bits":
                assert_same_bits([got], [want])
            else:
                np.testing.assert_allclose(
                    got.astype(float), want.astype(float), rule["rtol"], rule["atol"]
                )


def expression(size):
    return [0, size] if isinstance(size, int) else [1, size] if isinstance(size, str) else size


def call(name, *arguments):
    items = (item for each in arguments for item in expression(each))
    return [2, 16, len(arguments) + 1, 1, f"RUNTIME_{name}", *items]


def view(offsets, valid=(), memory=23):
    """The `attr` of a VIEW or an ASSEMBLE."""
    rank, static = len(offsets), [each if isinstance(each, int) else 0 for each in offsets]
    dynamic = map(expression, offsets)
    return [memory, rank, *static, rank, *dynamic, len(valid), *map(expression, valid)]


def copy(is_out, offsets, shape, memory=UB):
    """The `attr` of a move, all of whose block is valid."""
    entries = [[item for n in sizes for item in (1, expression(n))] for sizes in (offsets, shape)]
    return [is_out, memory, len(shape), *entries[0], *entries[1] * 2, len(shape), *entries[1]]


def leaf_copy(is_out, base):
    """The `attr` of a leaf's move of a vector, whose parameters start at `base`."""
    offset, valid = (call(f"COA_GET_PARAM_{n}", 1, base, 0) for n in ("OFFSET", "VALID_SHAPE"))
    return [is_out, UB, 1, 1, offset, 2, base + 2, 2, base + 3, 1, 1, valid]


class Graph:
    """One function of a dump. Tensors and ops are numbered as upstream numbers them."""

    def __init__(self, name="f", **fields):
        lists = ("rawtensors", "tensors", "operations", "incasts", "outcasts")
        self.fields = {"func_magicname": name, "funcmagic": 1, **{k: [] for k in lists}, **fields}

    def tensor(self, shape, dtype=F32, *, valid=None, memory=None, raw=None, **fields):
        magic = len(self.fields["tensors"]) + 1
        own = {"rawmagic": magic, "datatype": dtype, "rawshape": shape}
        self.fields["rawtensors"].append(own | (raw or {}))
        fields = {"magic": magic, "rawtensor": magic, "shape": shape, **fields}
        if valid:
            fields["dynvalidshape"] = list(map(expression, valid))
        if memory is not None:
            fields["mem_type"] = {"asis": memory, "tobe": memory}
        self.fields["tensors"].append({"offset": [0] * len(shape), **fields})
        return magic

    def input(self, name, shape, dtype=F32, **fields):
        return self._listed("incasts", self.tensor(shape, dtype, raw={"symbol": name}, **fields))

    def output(self, name, shape, dtype=F32, raw=None, **fields):
        raw = {"symbol": name, **(raw or {})}
        return self._listed("outcasts", self.tensor(shape, dtype, raw=raw, **fields))

    def _listed(self, key, magic):
        self.fields[key].append([magic, []])
        return magic

    def op(self, opcode, inputs, output, attr=None, fields=(), **attributes):
        """`_key` stands for `op_attr_key`."""
        self.fields["operations"].append(
            {
                "opcode": opcode,
                "opmagic": 10000 + len(self.fields["operations"]),
                "ioperands": inputs,
                "ooperands": output if isinstance(output, list) else [output],
                "attr": attr,
                "op_attr": {f"op_attr{k}" if k[0] == "_" else k: v for k, v in attributes.items()},
                **dict(fields),
            }
        )
        return output

    def text(self, *others):
        return json.dumps({"functions": [each.fields for each in (self, *others)]})

    def load(self):
        return loads(self.text(), "json", name="dump.json")


def partitioned():
    """`y = 2 * x` on 10 elements as a shell, its root and a leaf that takes up to 4 at a time."""
    leaf = Graph("leaf", hash="7", graphtype=3)
    x, y = leaf.input("x", [10], memory=DDR), leaf.output("y", [10], memory=DDR)
    padded = {"valid": ["sym_3_dim_0"], "memory": UB, "validshape": [4]}
    tile = leaf.op("COPY_IN", [x], leaf.tensor([8], **padded), leaf_copy(0, 1))
    leaf.op("SYNC_SRC", [], [])
    leaf.op("UB_ALLOC", [], doubled := leaf.tensor([16], **padded))
    leaf.op("COPY_OUT", [leaf.op("ADD", [tile, tile], doubled)], y, leaf_copy(1, 6))
    root = Graph("root", hash="8", graphtype=2, funcmagic=2)
    x, y = root.input("x", [10], memory=DDR), root.output("y", [10], memory=DDR)
    for offset, valid in ((0, 4), (8, 2), (4, 4)):
        group = [5, *map(expression, (0, offset, 4, 10, valid))]
        root.op("CALL", [x], y, [7, 2, *group, *group, 0], {"calleehash": "7"})
    shell = Graph()
    shell.fields = {**leaf.fields, "func_magicname": "f_5", "hash": "9", "root_func_magic": 2}
    shell.fields["graphtype"] = 1
    return shell, root, leaf
