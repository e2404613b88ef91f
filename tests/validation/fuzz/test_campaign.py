"""The fuzzer finds each kind of fault, reduces it, and repeats."""

import os
import signal
from dataclasses import dataclass
from typing import ClassVar

import pytest
from support.commands import invoke
from xdsl.dialects import scf
from xdsl.irdl import irdl_op_definition
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_xdsl.dialects.ascend.clauses import Flag
from ascend_xdsl.dialects.ascend.locations import OpError
from ascend_xdsl.dialects.ascir.elementwise import AbsOp, AddOp, NegOp
from ascend_xdsl.dialects.ascir.pointwise import TernaryOp
from ascend_xdsl.dialects.tile.pointwise import UnaryOp
from ascend_xdsl.dialects.tile.unary import ExpOp
from ascend_xdsl.tools import fuzz as tool
from ascend_xdsl.validation.diff.runner import CAN_FORK
from ascend_xdsl.validation.fuzz import campaign, fuzz, trial

forks = pytest.mark.skipif(not CAN_FORK, reason="it takes a process of its own")
NEGATION = """ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4]
  %y = ascir.neg %x
  %z = ascir.store %y
  ascir.output %z
}
"""
LOOP = """func.func @f(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %c1 step %c1 iter_args(%x = %a) -> (tensor<4xf32>) {
    scf.yield %b : tensor<4xf32>
  }
  func.return %last : tensor<4xf32>
}
"""


def each_op(kind, action):
    """A pass that calls `action` on every op of `kind`."""

    @dataclass(frozen=True)
    class EachOp(ModulePass):
        name = "each-op"

        def apply(self, ctx, op):
            for each in list(op.walk()):
                if isinstance(each, kind):
                    action(each)

    return EachOp()


def assert_found(report, kind, reason):
    assert not report
    assert report.is_reduced
    assert report.test.startswith(f"// each-op: {kind}: {reason}")
    assert "// RUN: " in report.test
    assert report.reproducer.op_count <= 12


def test_a_forgotten_second_user(tmp_path):
    def turn_into_copy(op):
        """abs(neg(x)) is abs(x), but this takes the negation away from all of its users."""
        if isinstance(inner := op.x.owner, NegOp) and inner.x.type == inner.y.type:
            inner.y.replace_all_uses_with(inner.x)

    (seed := tmp_path / "seed.mlir").write_text(
        NEGATION.replace("%y = ascir.neg %x", "%n = ascir.neg %x\n%y = ascir.abs %n")
    )
    report = fuzz(each_op(AbsOp, turn_into_copy), "ascir", count=500, seeds=[seed])
    assert report.reproducer.case.number > 0
    assert_found(report, "wrong", "values change")
    assert "ascir.neg" in report.test


def test_a_loop_that_takes_no_step(tmp_path):
    def hoist_result(loop):
        for result, yielded in zip(loop.results, loop.body.block.last_op.operands, strict=True):
            if not loop.is_ancestor(yielded.owner):
                result.replace_all_uses_with(yielded)

    (seed := tmp_path / "seed.mlir").write_text(LOOP)
    report = fuzz(each_op(scf.ForOp, hoist_result), "tile", count=500, seeds=[seed])
    assert report.reproducer.case.number > 0
    assert_found(report, "wrong", "")
    assert "scf.for" in report.test


def test_an_op_of_the_users_own_gets_its_clauses():
    @irdl_op_definition
    class TwiceOp(UnaryOp):
        name = "my.twice"
        again = Flag()

        def MATHS(x, *, again):
            return x + x + x + x if again else x + x

    def forget(op):
        op.again = False

    report = fuzz(each_op(TwiceOp, forget), "tile", count=500)
    assert_found(report, "wrong", "values change")
    assert "my.twice %in" in report.test


def test_an_op_of_the_users_own_gets_all_its_operands():
    @irdl_op_definition
    class LerpOp(TernaryOp):
        name = "my.lerp"
        DTYPES: ClassVar = {"2201": "f16 f32", "3510": "f32"}

        def MATHS(a, b, t):
            return a + t * (b - a)

    def swap(op):
        op.operands = op.operands[::-1]

    assert_found(fuzz(each_op(LerpOp, swap), "ascir", count=200), "wrong", "values change")


@pytest.mark.parametrize(
    ("action", "kind", "reason"),
    [
        (lambda op: op.operands[1], "crash", "IndexError"),
        (lambda op: AddOp(op.x), "crash", "OpError: 'ascir.add' expects 2 operands"),
        (lambda op: op.y.replace_all_uses_with(NegOp(op.x).y), "ill-formed", "'ascir.store'"),
        (lambda op: Rewriter.erase_op(op, safe_erase=False), "ill-formed", "'ascir.store'"),
        pytest.param(
            lambda op: os.kill(os.getpid(), signal.SIGSEGV),
            *("crash", "it ends the process with the signal SIGSEGV"),
            marks=forks,
        ),
        pytest.param(lambda op: all(iter(lambda: 1, 0)), "hang", "it does not end", marks=forks),
    ],
)
def test_faults_that_leave_no_values(action, kind, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "HANG_SECONDS", 0.2)
    (seed := tmp_path / "seed.mlir").write_text(NEGATION)
    assert_found(fuzz(each_op(NegOp, action), "ascir", count=1, seeds=[seed]), kind, reason)


def test_a_refusal_is_no_fault_and_no_success():
    def refuse(op):
        raise OpError(op, "is not for this pass")

    report = fuzz(each_op(ExpOp, refuse), "tile", count=20)
    assert not report
    assert report.test is None
    assert "refused, such as: each-op: 'tile.exp' is not for this pass" in str(report)


@forks
def test_a_seed_and_a_count_repeat_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(campaign, "_BATCH", 4)

    def tally(cores, seed):
        monkeypatch.setattr(campaign, "core_count", lambda: cores)
        signals = []
        fuzz(
            "tile-merge-views",
            "tile",
            count=28,
            seed=seed,
            progress=lambda x: signals.append(str(x)),
        )
        return signals

    assert tally(1, 3) == tally(5, 3) != tally(1, 4)


def test_a_lit_test_gives_each_function_of_each_part_on_each_chip(tmp_path):
    parts = [NEGATION + NEGATION.replace("@g", "@h"), "ascir.nonsense", NEGATION.replace("4", "5")]
    text = "// RUN: ascend-opt %s --arch 3510\n" + "// -----\n".join(each + "\n" for each in parts)
    (seed := tmp_path / "seed.mlir").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    generator = campaign.Generator("ascir")
    texts = campaign.read_seeds(generator, seed, "ascir", None)
    assert len(texts) == 6
    assert sum("3510" in each for each in texts) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-p cse", "give -p PIPELINE and --dialect ascir|tile"),
        ("-p csee --dialect tile", "did you mean 'cse'"),
        ("-p '' --dialect tile", "the pipeline has no passes"),
        ("-p cse --dialect tile --count 0", "--count must be a positive number"),
        ("-p cse --dialect tile --seconds nan", "--seconds must be a positive number"),
        ("-p cse --dialect tile --arch 1", "unknown architecture"),
        ("-p cse --dialect tile --seeds seed.mlir", "seed.mlir: error: it holds no tile graph"),
        ("-p cse --dialect ascir --seeds absent.mlir", "No such file"),
        ("-p cse --dialect ascir --seeds seed.mlir --reduce seed.mlir", "would be lost"),
        ("-p cse --dialect ascir --reduce absent/out.mlir", "its folder does not exist"),
    ],
)
def test_bad_usage(line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed.mlir").write_text(NEGATION)
    status, text = invoke(tool.main, line)
    assert (status, text.count("\n")) == (2, 1)
    assert message in text
