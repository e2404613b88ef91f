// RUN: python -c "import numpy as np; ramp = np.arange(256, dtype='i4') %% 100; \
// RUN:   np.save('%t.ramp.npy', ramp); np.save('%t.hundredths.npy', np.float32(ramp) * 0.01)"
// RUN: ascend-run %s --input %t.hundredths.npy --input %t.ramp.npy --bits --engine numpy \
// RUN:   -p ascend-tile-adds{ub-bytes=3072} | filecheck %s
// RUN: ascend-run %s --input %t.hundredths.npy --input %t.ramp.npy --bits --engine jit | filecheck %s

// Each check has elements 0 and 1, then 99 and 100, then 255. The ramp starts again at 100.
func.func @adds(%hundredths: tensor<256xf32>, %ramp: tensor<256xi32>) -> (
    tensor<256xf32>, tensor<256xf16>, tensor<256xbf16>,
    tensor<256xi32>, tensor<256xi16>, tensor<256xi64>) {
  // test_fp32_basic
  // CHECK: [0x3fc00000, 0x3fc147ae, {{.*}}, 0x401f5c29, 0x3fc00000, {{.*}}, 0x40033333]
  %a = ascend.adds %hundredths, 1.5

  // test_fp16_basic
  // CHECK: [0x4000, 0x4005, {{.*}}, 0x41fb, 0x4000, {{.*}}, 0x411a]
  %half = ascend.cast %hundredths to f16
  %b = ascend.adds %half, 2.0

  // test_bf16_basic, which upstream runs on memory that it never fills
  // CHECK: [0x3f00, 0x3f03, {{.*}}, 0x3fbe, 0x3f00, {{.*}}, 0x3f86]
  %brain = ascend.cast %hundredths to bf16
  %c = ascend.adds %brain, 0.5

  // test_int32_basic
  // CHECK: [0x0000000a, 0x0000000b, {{.*}}, 0x0000006d, 0x0000000a, {{.*}}, 0x00000041]
  %d = ascend.adds %ramp, 10.0

  // test_int16_basic
  // CHECK: [0x0005, 0x0006, {{.*}}, 0x0068, 0x0005, {{.*}}, 0x003c]
  %short = ascend.cast %ramp to i16
  %e = ascend.adds %short, 5.0

  // test_int64_basic
  // CHECK: [0x{{0+}}14, 0x{{0+}}15, {{.*}}, 0x{{0+}}77, 0x{{0+}}14, {{.*}}, 0x{{0+}}4b]
  %long = ascend.cast %ramp to i64
  %f = ascend.adds %long, 20.0

  return %a, %b, %c, %d, %e, %f : tensor<256xf32>, tensor<256xf16>, tensor<256xbf16>,
                                  tensor<256xi32>, tensor<256xi16>, tensor<256xi64>
}
