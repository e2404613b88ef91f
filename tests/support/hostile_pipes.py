"""A second judge of late dumps, which shares no code with `ascend-check`.

It runs a root's JSON on real bytes. Each op fills its results with a hash of the bytes that it has
read, both as it starts and as it finishes, and the pipes and the calls run in hostile orders. A
dump is at fault if some order gives other outputs than the sound dump does, hangs, or leaves a flag
set. It knows static shapes only.
"""

import zlib
from collections import Counter, defaultdict, deque
from functools import cache

import numpy as np

S, V, M, MTE1, MTE2, MTE3, FIX = 0, 1, 2, 3, 4, 5, 10
PIPES = (S, V, M, MTE1, MTE2, MTE3, FIX)
GLOBAL, STACK = 15, 0x3F000000
CAPACITY = {0: 196608, 1: 524288, 2: 65536, 3: 65536, 4: 131072}
ITEM_BYTES = {1: 1, 2: 2, 3: 4, 4: 8, 6: 2, 7: 4, 8: 2, 11: 1, 13: 4, 15: 1}
IDLE = ("VIEW", "ASSEMBLE", "RESHAPE", "PHASE1", "PHASE2", "NOP")


class Broken(Exception):
    pass


@cache
def byte_offsets(shape, raw, at, item):
    rows = np.ix_(*(np.arange(start, start + n) for start, n in zip(at, shape, strict=True)))
    elements = sum(x * int(np.prod(raw[axis + 1 :])) for axis, x in enumerate(rows))
    return (elements.reshape(-1, 1) * item + np.arange(item)).ravel()


def by_magic(function):
    raws = {each["rawmagic"]: each for each in function["rawtensors"]}
    return {x["magic"]: {**x, "raw": raws[x["rawtensor"]]} for x in function["tensors"]}


def pipe_of(op, tensors):
    opcode = op["opcode"]
    if opcode == "COPY_OUT":
        return FIX if tensors[op["ioperands"][0]]["mem_type"]["asis"] == 4 else MTE3
    if opcode == "BITSORT":
        return S
    return {"COPY_IN": MTE2}.get(
        opcode, M if "A_MUL" in opcode else MTE1 if "L1_TO" in opcode else V
    )


class Task:
    """One call: for each op, its pipe and the bytes that it reads and writes."""

    def __init__(self, call, leaf, outer):
        self.name, tensors = call["opmagic"], by_magic(leaf)
        self._entries, position = [None], 2
        for _ in range(call["attr"][1]):
            length = call["attr"][position]
            self._entries += [x[1] for x in call["attr"][position + 1 : position + 1 + length]]
            position += 1 + length
        formal = [magic for magic, _ in leaf["incasts"] + leaf["outcasts"]]
        actual = call["ioperands"] + call["ooperands"]
        self._passed = {a: outer[b] for a, b in zip(formal[::-1], actual[::-1], strict=True)}
        self.steps = []
        for op in leaf["operations"]:
            if op["opcode"].startswith(("SYNC", "BAR")):
                self.steps.append((op["opcode"], op["sync_queue"]))
            elif op["opcode"] not in IDLE:
                reads = [self._bytes(tensors, op, x, "validshape") for x in op["ioperands"]]
                writes = [self._bytes(tensors, op, x, "shape") for x in op["ooperands"]]
                self.steps.append(
                    ("WORK", (op["opmagic"], pipe_of(op, tensors), reads, writes, op["opcode"]))
                )

    def _bytes(self, tensors, op, magic, key):
        tensor = tensors[magic]
        if (memory := tensor["mem_type"]["asis"]) != GLOBAL:
            geometry = map(tuple, (tensor[key], tensor["raw"]["rawshape"], tensor["offset"]))
            offsets = byte_offsets(*geometry, ITEM_BYTES[tensor["raw"]["datatype"]])
            if tensor["mem_range"][0] + offsets[-1] >= CAPACITY[memory]:
                raise Broken
            return memory, tensor["mem_range"][0] + offsets
        rank = op["attr"][2]
        extents = op["attr"][3 + 2 * rank : 3 + 4 * rank][1::2]
        if tensor["rawtensor"] == STACK:
            (tile,) = (tensors[x] for x in op["ioperands"] + op["ooperands"] if x != magic)
            shape, item = tuple(x[1] for x in extents), ITEM_BYTES[tile["raw"]["datatype"]]
            base = op["op_attr"]["workspace_base_offset"]
            return "stack", base + byte_offsets(shape, shape, (0,) * rank, item)
        whole, first = self._passed[magic], extents[0] - rank
        at, shape = (tuple(self._entries[first + n * rank :][:rank]) for n in (0, 3))
        raw = whole["raw"]
        offsets = byte_offsets(shape, tuple(raw["rawshape"]), at, ITEM_BYTES[raw["datatype"]])
        if "storage" in whole:
            return "workspace", whole["storage"]["start"] + offsets
        return ("tensor", raw.get("actual_rawmagic", raw["rawmagic"])), offsets


class Machine:
    def __init__(self):
        self.memories = defaultdict(lambda: np.zeros(1 << 20, np.uint32))

    def start(self, task, work):
        seen = self._digest(work, task.name * 100_000 + work[0])
        self._fill(work, 0xDEAD)
        return seen

    def finish(self, work, seen):
        self._fill(work, self._digest(work, seen))

    def _digest(self, work, seed):
        for memory, offsets in work[2]:
            is_input = memory not in self.memories and isinstance(memory, tuple)
            seed = zlib.crc32(offsets if is_input else self.memories[memory][offsets], seed)
        return seed

    def _fill(self, work, seed):
        for memory, offsets in work[3]:
            self.memories[memory][offsets] = np.arange(len(offsets), dtype=np.uint32) ^ seed

    def in_turn(self, task):
        for kind, work in task.steps:
            if kind == "WORK":
                self.finish(work, self.start(task, work))

    def with_slowest(self, task, slowest):
        """Ops start as early as they may, and finish only when nothing else can move."""
        queues, running = ({pipe: deque() for pipe in PIPES} for _ in range(2))
        for kind, x in task.steps:
            pipe = x[1] if kind == "WORK" else x["trig_pipe" if kind == "SYNC_DST" else "pipe_id"]
            queues[pipe].append((kind, x))
            if kind == "WORK" and x[4] == "BITSORT":  # It starts on S, and finishes on V.
                queues[V].append(("JOIN", x))
        flags, handed = Counter(), {}

        def flag(x):
            return x["pipe_id"], x["trig_pipe"], x["event_id"]

        def move(pipe):
            kind, x = queues[pipe][0]
            if kind == "WORK" and pipe == S:
                handed[x[0]] = self.start(task, x)
            elif kind == "WORK":
                running[pipe].append((x, self.start(task, x)))
            elif kind == "JOIN" and x[0] in handed:
                running[pipe].append((x, handed[x[0]]))
            elif kind == "SYNC_SRC":
                running[pipe].append((None, flag(x)))
            elif kind == "SYNC_DST" and flags[flag(x)]:
                flags[flag(x)] -= 1
            elif not kind.startswith("BAR") or running[pipe]:
                return False
            queues[pipe].popleft()
            return True

        order = sorted(PIPES, key=lambda pipe: pipe == slowest)
        while any(queues.values()) or any(running.values()):
            for pipe in order:
                if queues[pipe] and move(pipe):
                    break
                if running[pipe]:
                    work, seen = running[pipe].popleft()
                    flags.update([seen]) if work is None else self.finish(work, seen)
                    break
            else:
                raise Broken
        if flags.total():
            raise Broken


def call_orders(calls):
    """The list's order, and for each call one in which it runs as early as it may, or as late."""
    needs = [
        {
            n
            for n, x in enumerate(calls)
            if x is not call and {*x["ooperands"]} & {*call["ioperands"]}
        }
        for call in calls
    ]

    def ordered(wishes):
        done = {}

        def run(number):
            for each in sorted(needs[number] - done.keys()):
                run(each)
            done[number] = None

        for number in wishes:
            run(number)
        return tuple(done)

    numbers = range(len(calls))
    late = [sorted(numbers, key=lambda n, x=x: x in ordered([n])) for x in numbers]
    return list(dict.fromkeys(map(ordered, [numbers, *([x, *numbers] for x in numbers), *late])))


def outcomes(root, leaves, is_synchronised):
    """A hash of the outputs under each order. `leaves` are by hash."""
    outer = by_magic(root)
    tasks = [Task(x, leaves[str(x["calleehash"])], outer) for x in root["operations"]]
    orders = call_orders(root["operations"])
    runs = [(order, None) for order in orders] + [(orders[0], x) for x in PIPES if is_synchronised]
    for order, slowest in runs:
        machine = Machine()
        for task in map(tasks.__getitem__, order):
            for name in (*CAPACITY, "stack"):  # A call may run on any core.
                machine.memories.pop(name, None)
            machine.in_turn(task) if slowest is None else machine.with_slowest(task, slowest)
        raws = (outer[magic]["raw"] for magic, _ in root["outcasts"])
        names = [("tensor", raw.get("actual_rawmagic", raw["rawmagic"])) for raw in raws]
        yield [zlib.crc32(machine.memories[name]) for name in names]


def is_at_fault(root, leaves, is_synchronised, expected):
    try:
        return any(each != expected for each in outcomes(root, leaves, is_synchronised))
    except Broken:
        return True
