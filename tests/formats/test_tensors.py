import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from support.optional import module

from ascend_xdsl.formats.tensors import open_tensor, read_tensor, write_tensors
from ascend_xdsl.numerics.dtypes import DTYPES, dtype_of
from ascend_xdsl.numerics.errors import AscendError


def random_tensor(dtype, shape):
    top = 2 if dtype.kind == "bool" else 16 if dtype.bits == 4 else 256
    data = np.random.default_rng(0).integers(0, top, int(np.prod(shape)) * dtype.itemsize, "u1")
    return data.view(dtype.sealed).reshape(shape)


def safetensors_bytes(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.mark.parametrize("suffix", [".bin", ".NPY", ".SafeTensors"])
def test_every_dtype_and_awkward_shape_comes_back(tmp_path, suffix):
    path = tmp_path / f"权重 1{suffix}"
    for dtype in DTYPES.values():
        if (dtype.name, suffix) == ("complex128", ".SafeTensors"):
            continue
        for shape in [(), (0, 3), (3, 5), (3, 4)]:
            array = random_tensor(dtype, shape).T
            write_tensors([(path, "x", array)])
            told = (dtype, array.shape) if suffix == ".bin" else ()
            back = read_tensor(path, *told)
            assert (dtype_of(back), back.shape) == (dtype, array.shape)
            assert back.tobytes() == array.tobytes()
            runs = open_tensor(path, *told).runs(4)
            assert b"".join(run.tobytes() for run in runs) == array.tobytes()


def test_four_bit_elements_pack_low_half_first(tmp_path):
    path = tmp_path / "x.bin"
    write_tensors([(path, "x", np.array([1, -1, 7], ml_dtypes.int4))])
    assert path.read_bytes() == b"\xf1\x07"
    assert read_tensor(path, "i4", [3]).tolist() == [1, -1, 7]
    assert read_tensor(path, "i4", [-1, 2]).tolist() == [[1, -1], [7, 0]]


@pytest.mark.parametrize("name", ["bf16", "e4m3fn", "e5m2", "e8m0", "e2m1", "i4", "hif8"])
def test_narrow_types_as_numpy_saves_them(tmp_path, name):
    dtype, path = DTYPES[name], tmp_path / "x.npy"
    library = module(dtype.library)
    array = np.array([1, 2, 4], np.float32).astype(getattr(library, dtype.spellings[0]))
    for saved in (array, array.view(dtype.storage)):
        np.save(path, saved)
        back = read_tensor(path, name)
        assert (dtype_of(back), back.tobytes()) == (dtype, array.tobytes())
    write_tensors([(path, "x", array)])
    assert np.load(path).view(array.dtype).astype(np.float32).tolist() == [1, 2, 4]


@pytest.mark.parametrize("dtype", [">f4", ">i2", ">c8", "<f2"])
@pytest.mark.parametrize("order", "CF")
def test_npy_byte_and_axis_order(tmp_path, dtype, order):
    path = tmp_path / "x.npy"
    np.save(path, np.arange(24).reshape(2, 3, 4).astype(dtype, order=order))
    assert read_tensor(path).tolist() == np.arange(24).reshape(2, 3, 4).tolist()
    assert read_tensor(path, shape=[-1]).tolist() == list(range(24))
    assert [run.tolist() for run in open_tensor(path).runs(22)] == [list(range(22)), [22, 23]]


def test_safetensors_agree_with_the_library(tmp_path):
    library, path = module("safetensors"), tmp_path / "w.safetensors"
    arrays = {"b": np.arange(3, dtype="i1"), "层.w": np.arange(6, dtype="f8").reshape(2, 3)}
    module("safetensors.numpy").save_file(arrays, path)
    assert read_tensor(f"{path}:层.w").tolist() == arrays["层.w"].tolist()
    assert read_tensor(path, name="b").tolist() == [0, 1, 2]

    labels = {"hif8": "U8", "e4m3fn": "F8_E4M3", "e5m2": "F8_E5M2", "e8m0": "F8_E8M0"}
    labels |= {"bf16": "BF16", "complex64": "C64", "bool": "BOOL", "i4": "U8"}
    arrays = {name: random_tensor(DTYPES[name], (2, 3)) for name in labels}
    packed = np.array([[0.5, 6]], ml_dtypes.float4_e2m1fn)
    write_tensors([(path, name, each) for name, each in (arrays | {"e2m1": packed}).items()])
    loaded = dict(library.deserialize(path.read_bytes()))
    assert loaded.pop("e2m1") == {"dtype": "F4", "shape": [1, 2], "data": b"\x71"}
    for name, label in labels.items():
        assert loaded[name] == {"dtype": label, "shape": [2, 3], "data": arrays[name].tobytes()}


@pytest.mark.parametrize(
    ("table", "text", "shape"),
    [
        (
            "verify_graph_data_metainfo.csv",
            'NO.,:rawshape,:datatype,:validshape,FILENAME\r\n1,"[4,4]",BF16,"[2,3]",0~ADD.data\r\n',
            (2, 3),
        ),
        (
            "verify_graph_data_metainfo.csv",
            'NO.,:rawshape,:datatype,:validshape,FILENAME\n1,"[3,2]",BF16,"[1,2]",0~ADD.data\n',
            (3, 2),
        ),
        (
            "verify_result_metadata.csv",
            '\ufeffoutputTensor,outputValidShape,outputDtype\nx\n0~ADD.data,"[6,1]",DT_BF16\n',
            (6, 1),
        ),
    ],
)
def test_pypto_data_is_described_by_its_table(tmp_path, table, text, shape):
    (tmp_path / table).write_bytes(text.encode())
    path = tmp_path / "Pass_04_AutoCast" / "0~ADD.data"
    path.parent.mkdir()
    path.write_bytes(b"\x80\x3f" * 6)
    assert read_tensor(path).astype("f4").tolist() == np.ones(shape).tolist()


@pytest.mark.parametrize(
    ("name", "content", "told", "message"),
    [
        ("x.bin", b"\0" * 6, (), "does not say its dtype"),
        ("x.bin", b"\0" * 6, ("f32",), "6 bytes are not a whole number of f32"),
        ("x.bin", b"\0" * 6, ("f16", [2, 2]), r"has 6 bytes, but f16\[2, 2\] takes 8"),
        ("x.bin", b"\0" * 6, ("f16", [-1, -1]), "at most one extent"),
        ("x.bin", b"", ("f16", [0, 1 << 70]), "not a valid shape"),
        ("x.pt", b"", (), "choose from .bin, .data, .npy, .safetensors"),
        ("x.npy", b"\0" * 64, (), "not a .npy file"),
        ("x.npy", np.zeros((2, 3), "f4"), ("f16",), "holds f32, but f16 is needed"),
        ("x.npy", np.zeros((2, 3), "f4"), ("f32", [3, 2]), r"but f32\[3, 2\] is needed"),
        ("x.npy", np.zeros(2, ml_dtypes.bfloat16), (), r"did not record the dtype \(bf16\)"),
        ("x.npy", np.zeros(2, ml_dtypes.bfloat16), ("f16",), "it cannot be f16"),
        ("x.npy", np.full(2, 0x21, "u1"), ("e2m1",), "one element per byte"),
        ("x.npy", np.array([{}]), (), r"no dtype for numpy's \|O"),
        ("x.safetensors", b"version https://git-lfs", (), "not a safetensors file"),
        ("x.safetensors", safetensors_bytes([]), (), "header is damaged"),
        ("x.safetensors", safetensors_bytes({"a": 1, "b": 1}), (), "choose one as in .*:a"),
        ("x.safetensors", safetensors_bytes({"bias": 1, "w": 1}), (None, None, "bais"), "'bias'"),
        (
            "x.safetensors",
            safetensors_bytes({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}, b"1"),
            (),
            "cut short by at least 7 bytes",
        ),
    ],
)
def test_bad_files_are_refused_with_place_and_cause(tmp_path, name, content, told, message):
    path = tmp_path / name
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    with pytest.raises(AscendError, match=message) as error:
        read_tensor(path, *told)
    assert error.value.place.startswith(str(path))


def test_tensor_limit(tmp_path, monkeypatch):
    (path := tmp_path / "x.bin").write_bytes(b"\0" * 8)
    monkeypatch.setenv("ASCEND_XDSL_MAX_TENSOR_BYTES", "7")
    with pytest.raises(AscendError, match="over the limit"):
        read_tensor(path, "u8")


def test_writing_is_all_or_nothing_and_spares_a_mapped_input(tmp_path):
    (path := tmp_path / "x.bin").write_bytes(b"abc")
    mapped = read_tensor(path, "u8")
    for other in ("absent/y.bin", "y.txt", "x.bin"):
        with pytest.raises(AscendError):
            write_tensors([(path, "x", mapped[::-1]), (tmp_path / other, "y", mapped)])
        assert (os.listdir(tmp_path), path.read_bytes()) == (["x.bin"], b"abc")
    write_tensors([(path, "x", mapped[::-1])])
    assert (path.read_bytes(), mapped.tobytes()) == (b"cba", b"abc")


def test_fuzz(tmp_path):
    """Set FUZZ_ROUNDS for a longer run."""
    rng = random.Random(0)
    array = random_tensor(DTYPES["hif8"], (2, 3))
    write_tensors([(tmp_path / name, "x", array) for name in ("a.npy", "a.safetensors", "a.data")])
    np.save(tmp_path / "b.npy", np.zeros((2, 3), ">f4", "F"))
    table = tmp_path / "verify_result_metadata.csv"
    table.write_text('outputTensor,outputValidShape,outputDtype\na.data,"[2,3]",DT_HF8\n')
    seeds = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}
    pieces = (
        b"- 0 -1 1e9 99999999999999999999 [ ] ( ) { } , : ' \" null true None \\ \0 \xff F4 V0 O"
    )
    read = refused = 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "2000"))):
        path = rng.choice(list(seeds))
        data = bytearray(seeds[path])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            piece = rng.choice([rng.choice(pieces.split()), rng.randbytes(1), b""])
            data[at : at + rng.choice([len(piece), len(piece), 0, 1, 3, 999])] = piece
        if path.suffix == ".safetensors" and rng.random() < 0.8:
            data[:8] = max(len(data) - 14, 0).to_bytes(8, "little")
        path.write_bytes(data)
        try:
            read_tensor(tmp_path / "a.data" if path == table else path).tobytes()
            read += 1
        except AscendError:
            refused += 1
        path.write_bytes(seeds[path])
    assert read > 20 and refused > 20


def test_a_tensor_outlives_the_replacement_of_its_file(tmp_path):
    path = tmp_path / "all.safetensors"
    write_tensors([(path, "x", np.int8([1, 2, 3]))])
    tensor = open_tensor(f"{path}:x")
    write_tensors([(f"{path}:wider", "", np.zeros(100))])  # This moves x within the file.
    assert tensor.read().tolist() == [1, 2, 3]
    assert [run.tolist() for run in tensor.runs(2)] == [[1, 2], [3]]


def test_writers_of_one_safetensors_file_lose_no_tensor(tmp_path):
    path = tmp_path / "all.safetensors"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_tensors([(f"{path}:t{n}", "", np.int32([n]))]), range(40)))
    assert [read_tensor(path, name=f"t{n}").item() for n in range(40)] == list(range(40))
    assert list(tmp_path.iterdir()) == [path]
