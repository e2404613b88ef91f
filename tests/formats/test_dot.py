import subprocess
from xml.etree import ElementTree

from support.optional import tool

from ascend_xdsl.dialects.ascend.locations import name_op
from ascend_xdsl.formats import loads
from ascend_xdsl.formats.dot import to_dot

GRAPH = """
func.func @f(%a: tensor<2xf32>, %n: index) -> tensor<2xf16> {
  %h = tile.cast %a to f16
  %r = scf.for %i = %n to %n step %n iter_args(%s = %h) -> (tensor<2xf16>) {
    %t = tile.add %s, %h
    scf.yield %t : tensor<2xf16>
  }
  return %r : tensor<2xf16>
}
"""


def test_graphviz_draws_any_dialect_and_shows_names_as_they_are():
    module = loads(GRAPH)
    cast = next(op for op in module.walk() if op.name == "tile.cast")
    name = '层"]; x [URL="y \\N &lt; <b>'
    name_op(cast, name)
    svg = subprocess.run(
        [tool("dot"), "-Tsvg"],
        input=to_dot(module, [cast]).encode(),
        capture_output=True,
        check=True,
    ).stdout
    groups = [(g.get("class"), list(g)) for g in ElementTree.fromstring(svg).findall(".//{*}g")]
    kinds = [kind for kind, _ in groups]
    assert [kinds.count(kind) for kind in ("node", "edge", "cluster")] == [8, 12, 2]
    (marked,) = (parts for kind, parts in groups if kind == "node marked")
    assert [part.text for part in marked[2:]] == [
        f"{name} = tile.cast",
        "f32 → f16, rint",
        "f16[2]",
    ]
