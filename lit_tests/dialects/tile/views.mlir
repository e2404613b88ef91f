// RUN: %roundtrip

func.func @f(%x: tensor<?x8xf16>, %old: tensor<16x8xf16>) {
  // CHECK: %v = tile.view %x at [4 * i, 0] valid [min(dim(x, 0), 4), 8] : tensor<4x8xf16>
  %v = tile.view %x at [i * 4, 0] valid [min(dim(x, 0), 4), 8] : tensor<4x8xf16>
  // CHECK-NEXT: %t = tile.slice %v transpose memory l0b : tensor<8x4xf16>
  %t = tile.slice %v memory l0b transpose : tensor<8x4xf16>
  // CHECK-NEXT: %bits = tile.view_type %v : tensor<4x4xi32>
  %bits = tile.view_type %v : tensor<4x4xi32>
  // CHECK-NEXT: %a = tile.assemble %v : tensor<16x8xf16>
  %a = tile.assemble %v : tensor<16x8xf16>
  // CHECK-NEXT: %b = tile.contract %v into %a at [4, 0]{{$}}
  %b = tile.contract %v into %a at [4, 0] : tensor<16x8xf16>
  // CHECK-NEXT: %c = tile.atomic_rmw %v into %b atomic max
  %c = tile.atomic_rmw %v into %b atomic max
  // CHECK-NEXT: %d = tile.assemble_ssa %v into %old at [8, 0]
  %d = tile.assemble_ssa %v into %old at [8, 0]
  // CHECK-NEXT: %r = tile.register_copy %d{{$}}
  %r = tile.register_copy %d
  // CHECK-NEXT: %s = tile.reshape %r : tensor<128xf16>
  %s = tile.reshape %r : tensor<128xf16>

  // CHECK-NEXT: tile.ub_alloc
  tile.ub_alloc
  // CHECK-NEXT: %in = tile.copy_in %old memory l1 at [8, 0] : tensor<8x8xf16>
  %in = tile.copy_in %old at [8, 0] memory l1 : tensor<8x8xf16>
  // CHECK-NEXT: %l0 = tile.l1_to_l0bt %in : tensor<8x4xf16>
  %l0 = tile.l1_to_l0bt %in : tensor<8x4xf16>
  // CHECK-NEXT: tile.bar_v
  tile.bar_v
  // CHECK-NEXT: %out = tile.copy_out %in atomic add : tensor<8x8xf32>
  %out = tile.copy_out %in atomic add : tensor<8x8xf32>
  // CHECK-NEXT: %h, %k = tile.hub %in, %out{{$}}
  %h, %k = tile.hub %in, %out

  // CHECK-NEXT: %m = tile.maxs %v, nan bound "maxs_line4"
  %m = tile.maxs %v, nan bound "maxs_line4"
  // CHECK-NEXT: %p = tile.max_pool %v {upstream = "{}"} : tensor<2x4xf16>
  %p = tile.max_pool %v {upstream = "{}"} : tensor<2x4xf16>
  // CHECK-NEXT: %u = tile.unknown %v, %p, "NEW_OP" : tensor<1xf16>
  %u = tile.unknown %v, %p, "NEW_OP" : tensor<1xf16>
  // CHECK-NEXT: tile.call "body"
  tile.call "body"
  func.return
}
