// The check of any kernel's output. It is compiled behind common.cu.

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
// be equal. Counts the wrong numbers in verdict[0]; verdict[1] is the complement of the first one's
// index, and verdict[2] the sum of the differences, a double.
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
