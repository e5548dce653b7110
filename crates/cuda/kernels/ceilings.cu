// Kernels that do nothing but use one resource of the card. They are compiled behind common.cu.

// Each thread does 128 flops in each of `rounds`: on the FP64 tensor cores from sm_80 on, and else by plain FMAs.
// The sums are independent of each other, and written only if they meet a value that none has.
extern "C" __global__ void peak_arithmetic(double* unused, int rounds) {
  const double a = 1.0 / (threadIdx.x + 3), b = 1.0 / (threadIdx.x + 7);
  double sums[16];
  for (int i = 0; i < 16; i++) sums[i] = i;
#pragma unroll 4
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int first = 0; first < 16; first += 4) {
      double* const c = sums + first;
#if __CUDA_ARCH__ >= 900
      asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%5}, {%0, %1, %2, %3};"
          : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : "d"(a), "d"(b));
#elif __CUDA_ARCH__ >= 800
      for (int i = 0; i < 4; i += 2) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(c[i]), "+d"(c[i + 1]) : "d"(a), "d"(b));
      }
#else
      for (int i = 0; i < 16; i++) c[i % 4] = fma(c[i % 4], a, b);
#endif
    }
  }
  double total = 0.0;
  for (double sum : sums) total += sum;
  if (total == -1.0) *unused = total;
}

// Reads `length` pairs of doubles in each of `rounds`, past the first-level cache.
extern "C" __global__ void peak_read(double2* data, u64 length, int rounds) {
  double total = 0.0;
  for (int round = 0; round < rounds; round++) {
#pragma unroll 4
    EACH(i, length) {
      const double2 pair = __ldcg(data + i);
      total += pair.x + pair.y;
    }
  }
  if (total == -1.0) data->x = total;
}
