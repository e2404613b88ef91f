// RUN: ascend-opt %s -p 'ascend-tile-adds{cores=40 ub-bytes=196608}' | filecheck %s
// RUN: ascend-opt %s -p ascend-tile-adds --arch 3510 | filecheck %s --check-prefix ARCH
// RUN: not ascend-opt %s -p 'ascend-tile-adds{ub-bytes=1000}' 2>&1 | filecheck %s --check-prefix SMALL

func.func @adds(%a: tensor<1024x1024xf32>, %b: tensor<256xf16>, %c: tensor<256xbf16>,
                %d: tensor<4097xi16>, %e: tensor<256xi32>, %f: tensor<41000xi64>) {
  // CHECK: ascend.adds %a, 1.5 key 7 cores 40 blocks [40, 26624, 10240] passes [3, 12288, 2048] tail_passes [1, 12288, 10240]
  // ARCH: ascend.adds %a, 1.5 key 7 cores 56 blocks [56, 18944, 6656] passes [2, 15872, 3072] tail_passes [1, 15872, 6656]
  // SMALL: adds_tiling.mlir:{{.*}}'ascend.adds' needs a buffer of 1024 bytes for f32, not 1000
  %0 = ascend.adds %a, 1.5
  // CHECK: ascend.adds %b, 2 key 3 cores 1 blocks [1, 512, 256] passes [1, 8192, 512] tail_passes [1, 8192, 256]
  %1 = ascend.adds %b, 2
  // CHECK: ascend.adds %c, 0.5 key 5 cores 1
  %2 = ascend.adds %c, 0.5
  // CHECK: ascend.adds %d, 5 key 9 cores 3 blocks [3, 1536, 1025]
  %3 = ascend.adds %d, 5
  // CHECK: ascend.adds %e, 10 key 11 cores 1
  %4 = ascend.adds %e, 10
  // Rounding the blocks up leaves 13 cores idle.
  // CHECK: ascend.adds %f, 20 key 13 cores 40 blocks [27, 1536, 1064] passes [1, 4096, 1536]
  %5 = ascend.adds %f, 20
  return
}
