"""`on_cpu` and `pytest --pypto-on-cpu`, with the installed pypto."""

import subprocess
import sys
import tempfile
from importlib import metadata

import pytest
from support.commands import invoke
from support.graphs import ENGINES
from support.kernels import Program, imported
from support.optional import module, sample, sample_names

from ascend_xdsl.formats import load
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.interpreters.undefined import UndefinedData
from ascend_xdsl.numerics.arrays import as_array, present
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools import pypto as tool
from ascend_xdsl.tools.pypto import on_cpu
from ascend_xdsl.tools.run import main as ascend_run

torch, pypto = module("torch"), module("pypto")
F32, I32, DYNAMIC = pypto.DT_FP32, pypto.DT_INT32, pypto.DYNAMIC


@pytest.fixture
def small(tmp_path):
    return lambda name: getattr(imported(sample(f"programs/small/{name}.py"), tmp_path), name)


@pytest.mark.parametrize("name", sample_names("programs"))
@pytest.mark.parametrize("engine", ENGINES)
def test_the_sample_programs(name, engine, tmp_path):
    program = Program(name)
    source = imported(program.folder / "kernel.py", tmp_path)
    tensors = source.arguments()
    on_cpu(getattr(source, name), engine=engine)(*tensors.values())
    program.check({x: present(as_array(tensors[x], x)) for x in program.tensors("outputs")})


def small_cases():
    """The arguments of each small kernel, and the first column that it leaves in the last."""
    ones, zeros, rows = torch.ones, torch.zeros, torch.arange(3).int()[:, None]
    return {
        "carry": ([ones(4, 8), zeros(1, 8)], [4]),
        "cache": ([ones(3, 8), rows, zeros(4, 8)], [1, 1, 1, 0]),
        "alias": ([ones(2, 8), zeros(2, 1, 8)], [2, 2]),
        "fold": ([ones(3, 2, 8), zeros(6, 8)], [2] * 6),
    }


@pytest.mark.parametrize("name", small_cases())
@pytest.mark.parametrize("engine", ENGINES)
def test_carried_and_shared_memory(name, engine, small):
    tensors, expected = small_cases()[name]
    on_cpu(small(name), engine=engine)(*tensors)
    assert tensors[-1].flatten(1)[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("carry", "--bind i=0:4 --input x=1 --input acc=0 --expect 4"),
        (
            "cache",
            "--bind i=0:3 --input x=1 --input at=[[0],[2],[3]] --input kv=5"
            f" --expect '{[[1] * 8, [5] * 8, [1] * 8, [1] * 8]}'",
        ),
        ("alias", "--bind i=0:2 --input x=1 --expect 2"),
    ],
)
def test_one_body_of_a_loop_and_every_stage(name, options, tmp_path):
    script = sample(f"programs/small/{name}.py")
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, capture_output=True)
    for step in ("AutoCast", "CodegenPreproc"):
        (body,) = tmp_path.rglob(f"After_*_{step}_*hiddenfunc0_?.json")
        for engine in ENGINES:
            status, text = invoke(ascend_run, f"{body} {options} --engine {engine}")
            assert status == 0, text
    stages = {path.name.split("_")[2] for path in tmp_path.rglob("After_*hiddenfunc*.json")}
    assert len(stages) > 30
    for stage in stages:
        status, text = invoke(ascend_run, f"{tmp_path} {options} --stage {stage}")
        assert status == 0, (stage, text)


@pytest.mark.parametrize(
    ("name", "place", "cause"),
    [
        ("hole", "hole.py:8", r"row 3 of %scratch \[4, 8\], which nothing wrote"),
        ("padding", "padding.py:7", r"row 3 of .* \[4, 8\], which is padding"),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_undefined_data(name, place, cause, engine, small):
    kernel, x, out = small(name), torch.ones(3, 8), torch.full((1, 8), 7.0)
    with pytest.raises(UndefinedData, match=f"{place}: the output 'out' depends on {cause}"):
        on_cpu(kernel, engine=engine)(x, out)
    assert out.unique().tolist() == [7]
    on_cpu(kernel, engine=engine, undefined="zero")(x, out)
    assert out.unique().tolist() == [3 if name == "hole" else 0]


@pypto.frontend.jit
def scaled(x: pypto.Tensor([DYNAMIC, 8], F32), out: pypto.Tensor([DYNAMIC, 8], F32), by: float):
    pypto.set_vec_tile_shapes(4, 8)
    for i in pypto.loop((x.shape[0] + 3) // 4, idx_name="i"):
        pypto.assemble(pypto.view(x, [4, 8], [i * 4, 0]) * by, [i * 4, 0], out)


def test_a_tile_that_is_too_large_is_named_and_the_next_kernel_compiles(small, capfd):
    cause = r"big\.py:6: .* a tile f32\[128, 512\] of 262144 bytes, but UB holds 196608"
    with pytest.raises(AscendError, match=cause):
        on_cpu(small("big"))(torch.ones(128, 512), torch.zeros(128, 512))
    assert "libtile_fwk" not in "".join(capfd.readouterr())
    on_cpu(scaled)(torch.ones(5, 8), out := torch.zeros(5, 8), 11.0)
    assert out.unique().tolist() == [11]


def test_tiles_that_are_too_large_together():
    @pypto.frontend.jit
    def crowded(x: pypto.Tensor([], F32), y: pypto.Tensor([], F32), out: pypto.Tensor([], F32)):
        pypto.set_vec_tile_shapes(64, 512)
        out[:] = x + y

    with pytest.raises(AscendError, match=r"'tile\.add' .* 393216 bytes in all"):
        on_cpu(crowded)(*(torch.ones(64, 512) for _ in range(3)))


def test_the_folder_of_a_failed_compilation_names_the_tile(tmp_path):
    script = sample("programs/small/big.py")
    subprocess.run([sys.executable, script], cwd=tmp_path, check=False, capture_output=True)
    status, text = invoke(ascend_run, str(tmp_path))
    assert status == 2 and "a tile f32[128, 512] of 262144 bytes" in text


def test_one_compilation_for_each_signature_and_no_file_left(tmp_path, monkeypatch):
    compiling, calls = tool.compiling, []
    monkeypatch.setattr(tool, "compiling", lambda *x: calls.append(x) or compiling(*x))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for rows, by in [(3, 2.0), (9, 2.0), (9, 0.5), (4, 2.0)]:
        x, out = torch.randn(rows, 8), torch.zeros(rows, 8)
        on_cpu(scaled)(x, out, by=by)
        assert torch.equal(out, x * by)
    assert len(calls) == 2
    assert not list(tmp_path.iterdir())


def test_one_tensor_as_two_arguments_and_strided_ones():
    x = torch.arange(48.0).reshape(6, 8)
    on_cpu(scaled)(same := x.clone(), same, 3.0)
    assert torch.equal(same, x * 3)
    wide = torch.zeros(6, 16)
    on_cpu(scaled)(x.T.contiguous().T, wide[:, ::2], 3.0)
    assert torch.equal(wide[:, ::2], x * 3) and not wide[:, 1::2].any()
    with pytest.raises(AscendError, match="writes 'out', which overlaps 'x' in part"):
        on_cpu(scaled)(x[:4], x[2:], 3.0)


def test_a_write_outside_a_tensor():
    cause = r"on_cpu\.py:\d+: .* at \[4, 0\], outside .* \(%out\), in the iteration %i = 1"
    with pytest.raises(AscendError, match=cause):
        on_cpu(scaled)(torch.ones(7, 8), torch.zeros(5, 8), 3.0)


def test_constants_that_a_dump_loses():
    @pypto.frontend.jit
    def masks(
        x: pypto.Tensor([4, 8], F32),
        kept: pypto.Tensor([4, 8], F32),
        chosen: pypto.Tensor([4, 8], F32),
        upper: pypto.Tensor([4, 8], F32),
        count: pypto.Tensor([64], I32),
    ):
        pypto.set_vec_tile_shapes(2, 8)
        kept[:] = pypto.where(pypto.gt(x, 0.0), x, float("-inf"))
        chosen[:] = pypto.where(pypto.gt(x, 0.0), 2.0, float("-inf"))
        upper[:] = pypto.triu(x, 1)
        pypto.set_vec_tile_shapes(8)
        count[:] = pypto.arange(64)

    x, count = torch.randn(4, 8), torch.zeros(64, dtype=torch.int32)
    on_cpu(masks)(x, *(results := torch.zeros(3, 4, 8)), count)
    expected = [x.where(x > 0, -torch.inf), torch.where(x > 0, 2.0, -torch.inf), x.triu(1)]
    assert torch.equal(results, torch.stack(expected))
    assert count.tolist() == list(range(64))


def test_spills_of_several_dtypes_keep_their_bits():
    @pypto.frontend.jit
    def crowded(x: pypto.Tensor([], pypto.DT_BF16), out: pypto.Tensor([], F32)):
        pypto.set_vec_tile_shapes(16, 1024)
        ones = pypto.full([16, 1024], 1.0, pypto.DT_BF16)
        wide = pypto.cast(x, F32)
        out[:] = wide * (pypto.cast(ones, F32) / (wide * 1.001 * wide + 1.0))

    x = torch.randn(16, 1024).bfloat16()
    on_cpu(crowded)(x, out := torch.zeros(16, 1024))
    wide = x.float()
    assert torch.equal(out, wide * (1 / (wide * 1.001 * wide + 1)))


@pytest.mark.parametrize("engine", ENGINES)
def test_dynamic_tensors_that_a_transpose_fills_step_by_step(engine):
    @pypto.frontend.jit
    def swap(
        x: pypto.Tensor([4, DYNAMIC, 8], F32),
        direct: pypto.Tensor([DYNAMIC, 4, 8], F32),
        later: pypto.Tensor([DYNAMIC, 4, 8], F32),
    ):
        pypto.set_vec_tile_shapes(2, 2, 8)
        scratch = pypto.tensor([x.shape[1], 4, 8], F32, "scratch")
        for i in pypto.loop(x.shape[1] // 2):
            block = pypto.view(x, [4, 2, 8], [0, 2 * i, 0])
            pypto.assemble(pypto.transpose(block, 0, 1), [2 * i, 0, 0], scratch)
            pypto.assemble(pypto.transpose(block + 1.0, 0, 1), [2 * i, 0, 0], direct)
        for j in pypto.loop(x.shape[1]):
            pypto.assemble(pypto.view(scratch, [1, 4, 8], [j, 0, 0]) + 1.0, [j, 0, 0], later)

    x, results = torch.randn(4, 6, 8), torch.zeros(2, 6, 4, 8)
    on_cpu(swap, engine=engine)(x, *results)
    assert torch.equal(results, (x.transpose(0, 1) + 1).expand(2, 6, 4, 8))


@pytest.mark.parametrize("engine", ENGINES)
def test_dynamic_scratch_that_is_reshaped_in_place(engine):
    @pypto.frontend.jit
    def deepen(x: pypto.Tensor([DYNAMIC, 8], F32), out: pypto.Tensor([DYNAMIC, 1, 8], F32)):
        rows = x.shape[0]
        scratch = pypto.tensor([rows, 8], F32, "scratch")
        for i in pypto.loop(rows):
            pypto.set_vec_tile_shapes(1, 8)
            pypto.assemble(pypto.view(x, [1, 8], [i, 0]) * 2.0, [i, 0], scratch)
            deep = pypto.reshape(scratch, [rows, 1, 8], inplace=True)
        for j in pypto.loop(rows):
            pypto.set_vec_tile_shapes(1, 1, 8)
            pypto.assemble(pypto.view(deep, [1, 1, 8], [j, 0, 0]) + 1.0, [j, 0, 0], out)

    x, out = torch.randn(3, 8), torch.zeros(3, 1, 8)
    on_cpu(deepen, engine=engine)(x, out)
    assert torch.equal(out[:, 0], x * 2 + 1)


def test_a_bound_that_an_earlier_loop_computes():
    @pypto.frontend.jit
    def some(n: pypto.Tensor([1, 8], I32), out: pypto.Tensor([8, 8], F32)):
        pypto.set_vec_tile_shapes(1, 8)
        more = pypto.tensor([1, 8], I32, "more")
        for _ in pypto.loop(1):
            more[:] = n + 1
        for i in pypto.loop(more[0, 2], submit_before_loop=True):
            pypto.assemble(pypto.full([1, 8], 5.0, F32), [i, 0], out)

    on_cpu(some)(torch.arange(8).int()[None], out := torch.zeros(8, 8))
    assert out[:, 0].tolist() == [5, 5, 5, 0, 0, 0, 0, 0]


def test_a_kernel_that_writes_nothing():
    @pypto.frontend.jit
    def lost(x: pypto.Tensor([3], F32), out: pypto.Tensor([3], F32)):
        pypto.set_vec_tile_shapes(8)
        y = pypto.zeros([3])
        for _ in pypto.loop(2):
            y = x + y
        out.move(y)

    with pytest.raises(AscendError, match="a program that writes no argument"):
        on_cpu(lost)(torch.ones(3), torch.zeros(3))


def test_the_format_nz_stays_in_the_ir(tmp_path):
    (script := tmp_path / "nz.py").write_text(
        "import pypto\n"
        "pypto.set_options(runtime_options={'run_mode': pypto.RunMode.SIM})\n"
        "x, y = (pypto.tensor([32, 32], pypto.DT_FP16, name) for name in 'xy')\n"
        "w = pypto.tensor([32, 32], pypto.DT_FP16, 'w', pypto.TileOpFormat.TILEOP_NZ)\n"
        "with pypto.function('product', x, w, y):\n"
        "    for _ in pypto.loop(1):\n"
        "        pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])\n"
        "        y[:] = pypto.matmul(x, w, pypto.DT_FP16)\n"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, capture_output=True)
    assert [each.name for each in prepare(load(tmp_path)).inputs if each.is_nz] == ["w"]


def test_what_is_no_kernel_or_no_tensor():
    with pytest.raises(AscendError, match=r"takes a @pypto\.frontend\.jit function, not a int"):
        on_cpu(3)
    with pytest.raises(AscendError, match="'x' must be a torch tensor on the CPU"):
        on_cpu(scaled)(torch.ones(4, 8, device="meta"), torch.zeros(4, 8), 3.0)


def test_without_a_known_pypto(monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda name: "9.9")
    with pytest.raises(AscendError, match=r"pypto 9\.9 is installed, and only 0\.2\.0 is known"):
        on_cpu(scaled)
    monkeypatch.setitem(sys.modules, "pypto", None)
    with pytest.raises(AscendError, match=r"pip install 'ascend-xdsl\[pypto\]'"):
        on_cpu(scaled)


SUITE = """
import pypto, torch

@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM})
def double(x: pypto.Tensor([], pypto.DT_FP32), out: pypto.Tensor([], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(2, 8)
    out[:] = x + x

def test_double():
    double(torch.ones(2, 8), out := torch.zeros(2, 8))
    assert out.unique().tolist() == [2]
"""


def test_the_pytest_option(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "--pypto-on-cpu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("option", [["--pypto-no-check"], ["--pypto-dump", "dumps"]])
def test_the_other_options_need_that_one(option, tmp_path, capsys):
    assert pytest.main([*option, str(tmp_path)]) == pytest.ExitCode.USAGE_ERROR
    assert "need --pypto-on-cpu" in capsys.readouterr().err
