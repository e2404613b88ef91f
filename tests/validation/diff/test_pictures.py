from ascend_xdsl.formats import loads
from ascend_xdsl.validation.diff.pictures import graph_picture


def test_the_picture_of_one_tile_leaves_out_the_others():
    module = loads("""
    func.func @tiles(%a: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
      %left = tile.view %a : tensor<2xf32>
      %right = tile.view %a at [2] : tensor<2xf32>
      %x = tile.exp %left
      %y = tile.sqrt %right
      return %x, %y : tensor<2xf32>, tensor<2xf32>
    }""")
    picture = graph_picture(next(op for op in module.walk() if op.name == "tile.exp"))
    assert [f">{op}" in picture for op in ("view", "exp", "sqrt")] == [True, True, False]
