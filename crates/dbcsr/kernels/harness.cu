// What surrounds a kernel under test: its data, its reference, its check and its start signal.

typedef unsigned long long u64;

// Element `index` of a seeded sequence, uniform in 0.25..1.25 (SplitMix64). The host has its twin.
__device__ double element(u64 seed, u64 index) {
  u64 z = seed + (index + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return 0.25 + (double)((z ^ (z >> 31)) >> 11) * (1.0 / 9007199254740992.0);
}

#define EACH(i, length) \
  for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < (length); i += (u64)gridDim.x * blockDim.x)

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

// Holds the stream until the host has queued what follows, so that no launch latency and no
// pause of the host falls between two events. Gives up after about a tenth of a second.
extern "C" __global__ void gate(const volatile unsigned* flag, unsigned ticket) {
  const long long start = clock64();
  while (*flag != ticket && clock64() - start < 200000000) {}
}

__device__ u64 bits_at(const void* data, u64 i, u64 bytes) {
  return bytes == 1   ? ((const unsigned char*)data)[i]
         : bytes == 2 ? ((const unsigned short*)data)[i]
         : bytes == 4 ? ((const unsigned*)data)[i]
                      : ((const u64*)data)[i];
}

__device__ double real_of(u64 bits, u64 bytes) {
  if (bytes == 8) return __longlong_as_double(bits);
  float single = __uint_as_float(bits);
  if (bytes == 2) asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"((unsigned short)bits));
  return single;
}

// Compares two buffers of `length` numbers of `bytes` bytes each. Integers and the guard zones must
// be equal. The verdict is as for `compare`, and verdict[2] is the sum of the differences, a double.
extern "C" __global__ void differ(const void* found, const void* expected, u64 length, u64 guard, u64 bytes, int real,
                                  double absolute, double relative, u64* verdict) {
  u64 wrong = 0, first = 0;
  double sum = 0.0;
  EACH(i, length) {
    const u64 a = bits_at(found, i, bytes), b = bits_at(expected, i, bytes);
    if (a == b) continue;
    if (real && i >= guard && i < length - guard) {
      const double x = real_of(a, bytes), y = real_of(b, bytes);
      if (isnan(x) && isnan(y)) continue;
      if (isfinite(y) && fabs(x - y) <= absolute + relative * fabs(y)) {
        sum += fabs(x - y);
        continue;
      }
    }
    if (!wrong++) first = ~i;
  }
  if (wrong) atomicAdd(verdict, wrong), atomicMax(verdict + 1, first);
  if (sum > 0.0) atomicAdd((double*)verdict + 2, sum);
}
