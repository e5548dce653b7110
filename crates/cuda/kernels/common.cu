// What comes before the helper kernels of every family: two short forms, and the start signal of the stopwatch.

typedef unsigned long long u64;

// A grid-stride loop.
#define EACH(i, length) \
  for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < (length); i += (u64)gridDim.x * blockDim.x)

// Holds the stream until the host has queued what follows, so that no launch latency and no
// pause of the host falls between two events. Gives up after about a tenth of a second.
extern "C" __global__ void gate(const volatile unsigned* flag, unsigned ticket) {
  const long long start = clock64();
  while (*flag != ticket && clock64() - start < 200000000) {}
}
