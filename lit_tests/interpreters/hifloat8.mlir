// RUN: python -c "import numpy as np; np.save('%t.npy', np.float32([ \
// RUN:   2**16, 3.1415926, 0.125999, 9.9e-6, 9.9e-8, 24, -1.25 * 2**-15, 1.5 * 2**-15, \
// RUN:   0, np.nan, np.inf, -np.inf]))"
// RUN: ascend-run %s --input %t.npy --bits --engine numpy | filecheck %s
// RUN: ascend-run %s --input %t.npy --bits --engine jit | filecheck %s

!codes = tensor<12x!ascend.hif8>

func.func @hifloat8(%x: tensor<12xf32>) -> (!codes, !codes, !codes, !codes) {
  // TestCast_DT_FLOAT_To_DT_HIFLOAT8
  // CHECK: [0x6f, 0x15, 0x38, 0x06, 0x00, 0x42, 0xff, 0x7f, 0x00, 0x80, 0x6f, 0xef]
  %from_f32 = ascend.cast %x to hif8 unit aicpu

  // TestCast_DT_FLOAT16_To_DT_HIFLOAT8. In f16, 9.9e-8 is 2^-23: a tie, which goes away from zero.
  // CHECK: [0x6f, 0x15, 0x38, 0x06, 0x01, 0x42, 0xff, 0x7f, 0x00, 0x80, 0x6f, 0xef]
  %half = ascend.cast %x to f16 unit aicpu
  %from_f16 = ascend.cast %half to hif8 unit aicpu

  // TestCast_DT_BFLOAT16_To_DT_HIFLOAT8
  // CHECK: [0x6f, 0x15, 0x38, 0x06, 0x00, 0x42, 0xff, 0x7f, 0x00, 0x80, 0x6f, 0xef]
  %brain = ascend.cast %x to bf16 unit aicpu
  %from_bf16 = ascend.cast %brain to hif8 unit aicpu

  // Saturation turns infinities into 32768, and NaN into 0.
  // CHECK: [0x6e, 0x15, 0x38, 0x06, 0x00, 0x42, 0xff, 0x7f, 0x00, 0x00, 0x6e, 0xee]
  %saturated = ascend.cast %x to hif8 mode round saturate

  return %from_f32, %from_f16, %from_bf16, %saturated : !codes, !codes, !codes, !codes
}
