// RUN: ascend-opt %s -p cse,canonicalize,dce | filecheck %s

// CHECK-LABEL: @common_and_dead
func.func @common_and_dead(%x: tensor<4x8xf32>) -> (tensor<4x1xf32>, tensor<1x8xf32>) {
  // CHECK-NEXT: %a = tile.rowsum_single %x axis 1
  // CHECK-NEXT: %other = tile.rowsum_single %x axis 0
  // CHECK-NEXT: %sum = tile.add %a, %a
  // CHECK-NEXT: func.return %sum, %other
  %a = tile.rowsum_single %x axis 1
  %b = tile.rowsum_single %x axis 1
  %other = tile.rowsum_single %x axis 0
  %values, %indices = tile.topk %x k 2
  %dead = tile.cast %values to bf16
  %sum = tile.add %a, %b
  func.return %sum, %other : tensor<4x1xf32>, tensor<1x8xf32>
}

// CHECK-LABEL: @exact_casts_fold
func.func @exact_casts_fold(%x: tensor<8xbf16>) -> tensor<8xbf16> {
  // CHECK-NEXT: func.return %x
  %wide = tile.cast %x to f32
  %copy = tile.cast %wide to f32
  %back = tile.cast %copy to bf16 mode floor
  func.return %back : tensor<8xbf16>
}

// CHECK-LABEL: @other_casts_stay
func.func @other_casts_stay(%x: tensor<8xf32>, %h: tensor<8xf16>) -> (tensor<8xf32>, tensor<8xf16>) {
  // CHECK-NEXT: %narrow = tile.cast %x to bf16
  // CHECK-NEXT: %wide = tile.cast %narrow to f32
  // CHECK-NEXT: %whole = tile.cast %wide to f32 mode floor
  // CHECK-NEXT: %part = tile.cast %h to f32 valid [3]
  // CHECK-NEXT: %back = tile.cast %part to f16
  %narrow = tile.cast %x to bf16
  %wide = tile.cast %narrow to f32
  %whole = tile.cast %wide to f32 mode floor
  %part = tile.cast %h to f32 valid [3]
  %back = tile.cast %part to f16
  func.return %whole, %back : tensor<8xf32>, tensor<8xf16>
}
