// RUN: ascend-diff %s %s --function twice --function summed | filecheck %s --check-prefix SAME
// RUN: not ascend-diff %s %s --function twice --function squared --input '[2, 3]' \
// RUN:   | filecheck %s --check-prefix WRONG

// SAME: identical

// The two agree on 2, and on 3 they give 6 and 9.
// WRONG: wrong
// WRONG: 1 of 2 elements
// WRONG: before {{.*}}[1] = 6.0
// WRONG: after {{.*}}[1] = 9.0

func.func @twice(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = tile.muls %x, 2.0
  return %y : tensor<2xf32>
}

func.func @summed(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = tile.add %x, %x
  return %y : tensor<2xf32>
}

func.func @squared(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = tile.mul %x, %x
  return %y : tensor<2xf32>
}
