// RUN: ascend-run %s -p 'tile-expand{vec=1}' --input '[1, 1]' --input '[5, 6]' --input 7 | filecheck %s

// The second tile of %short is empty. The result still has a second tile, since it is not chosen.
// CHECK: [5.0, 6.0]
func.func @chosen(%mask: tensor<2xi1>, %x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %short = tile.view %y valid [1] : tensor<2xf32>
  %r = tile.where_tt %mask, %x, %short
  func.return %r : tensor<2xf32>
}
