// RUN: ascend-opt %s -p 'tile-auto-cast{keep-rounding=true}' | filecheck %s --check-prefix KEEP
// RUN: ascend-opt %s -p 'tile-auto-cast{release=0.2.0}' | filecheck %s --check-prefix OLD
// RUN: ascend-run %s --input 60000 -p tile-auto-cast | filecheck %s --check-prefix WIDE
// RUN: ascend-run %s --input 60000 -p 'tile-auto-cast{keep-rounding=true}' | filecheck %s --check-prefix ROUNDED
// RUN: not ascend-opt %s -p 'tile-auto-cast{release=0.3.0}' 2>&1 | filecheck %s --check-prefix TYPO

func.func @f(%x: tensor<1xf16>) -> tensor<1xf16> {
  %sum = tile.add %x, %x vec [8, 32]
  %back = tile.sub %sum, %x
  func.return %back : tensor<1xf16>
}

// KEEP:      %x_f32 = tile.cast %x to f32 vec [32]
// KEEP-NEXT: %[[SUM:.*]] = tile.add %x_f32, %x_f32 vec [8, 32]
// KEEP-NEXT: %sum = tile.cast %[[SUM]] to f16 vec [32]
// KEEP-NEXT: %[[AGAIN:.*]] = tile.cast %sum to f32
// KEEP-NEXT: %back_f32 = tile.sub %[[AGAIN]], %x_f32
// KEEP-NEXT: %back = tile.cast %back_f32 to f16

// That release adds in f16.
// OLD:      %sum = tile.add %x, %x
// OLD-NEXT: %back = tile.sub %sum, %x
// OLD-NEXT: func.return

// WIDE:    [60000.0]
// ROUNDED: [inf]
// TYPO:    unknown release '0.3.0'; did you mean '0.2.0'?
