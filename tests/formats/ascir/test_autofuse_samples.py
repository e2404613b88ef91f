"""The graphs that autofuse's own tests build, and the constants that they spell."""

import tarfile

import pytest
from support.graphs import run
from support.optional import sample

from ascend_xdsl.formats import loads


def test_every_graph_loads():
    with tarfile.open(sample("autofuse/graphs.tar.gz")) as archive:
        members = [each for each in archive if each.isfile()]
        for each in members:
            arch = "3510" if "3510" in each.name else "2201"
            loads(archive.extractfile(each).read().decode(), "txt", name=each.name, arch=arch)
    assert len(members) == 136


@pytest.mark.parametrize(
    ("text", "value"),
    [("2.5f", 2.5), ("1e1F", 10), ("010", 8), ("0x10", 16), ("3u", 3), ("-.5", -0.5)],
)
def test_a_scalar_is_written_as_in_cpp(text, value):
    script = sample("faults/scalar_float_suffix/g.py").read_text().replace("2.5f", text)
    assert set(run(loads(script, "py"))[0].ravel()) == {value}
