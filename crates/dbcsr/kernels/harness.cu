// What surrounds a kernel under test: its data, its reference and its check. It is compiled behind
// the cuda crate's common.cu.

// Element `index` of a seeded sequence, uniform in 0.25..1.25 (SplitMix64). The host has its twin.
__device__ double element(u64 seed, u64 index) {
  u64 z = seed + (index + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return 0.25 + (double)((z ^ (z >> 31)) >> 11) * (1.0 / 9007199254740992.0);
}

extern "C" __global__ void fill(double* data, u64 length, u64 seed) {
  EACH(i, length) data[i] = element(seed, i);
}

// The plainest way to add a stack's products to `sums`: a block for each entry.
extern "C" __global__ void reference(const int* stack, int m, int n, int k, const double* a, const double* b, double* sums) {
  const int* entry = stack + 3 * blockIdx.x;
  for (int at = threadIdx.x; at < m * n; at += blockDim.x) {
    double sum = 0.0;
    for (int l = 0; l < k; l++) sum += a[entry[0] - 1 + l * m + at % m] * b[entry[1] - 1 + l * n + at / m];
    atomicAdd(sums + entry[2] - 1 + at, sum);
  }
}

// `c` was filled from `seed`. Its guard zones must be untouched, and between them `sums` must
// have been added. Counts the wrong elements in verdict[0]; verdict[1] is the complement of the
// first one's index.
extern "C" __global__ void compare(const double* c, const double* sums, u64 length, u64 guard, u64 seed,
                                   double tolerance, u64* verdict) {
  EACH(i, length + 2 * guard) {
    const bool inside = i >= guard && i < guard + length;
    const double expected = element(seed, i) + (inside ? sums[i - guard] : 0.0);
    if (!(fabs(c[i] - expected) <= (inside ? tolerance * expected : 0.0))) {
      atomicAdd(verdict, 1ull);
      atomicMax(verdict + 1, ~i);
    }
  }
}
