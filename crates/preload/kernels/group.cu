// Orders a stack so that the entries of one C block are adjacent, in the place of the sort on DBCSR's host.
//
// It is a counting sort by a few thread blocks, so it leaves the other multiprocessors to the other streams. Each counts
// a whole chunk of the stack, which is quick, and moves the entries of some buckets, which is not. So none waits for
// another. An entry is `width` integers, of which the third is C's offset.

namespace grouping {

constexpr int threads = 1024;
// The entries that are ordered together: a whole stack of the usual size, and few enough for counters of 16 bits.
constexpr int chunk = 32768;
// Two counters share a word.
constexpr int words_per_thread = 8;
// The largest prime that the counters hold, so that no regular distance between blocks leads to the same bucket.
constexpr unsigned buckets = 16381;

// Blocks do not overlap and have at least `length` elements, so those that lie near each other get different buckets,
// in their order. Two that share a bucket are mixed, which costs speed only.
__device__ __forceinline__ unsigned bucket_of(int c, unsigned length) { return unsigned(c) / length % buckets; }

// Adds one to a bucket's counter, and returns what it was.
__device__ __forceinline__ unsigned count(unsigned* words, unsigned bucket) {
  const unsigned shift = bucket % 2 * 16;
  return atomicAdd(words + bucket / 2, 1u << shift) >> shift & 0xffff;
}

// Visits this thread's entries with their offsets of C, of which several are loaded at a time.
template <class Visit>
__device__ __forceinline__ void for_each_entry(const int* __restrict__ stack, int entries, int width, Visit visit) {
  constexpr int ahead = 8;
  for (int first = threadIdx.x; first < entries; first += ahead * threads) {
    int c[ahead];
#pragma unroll
    for (int i = 0; i < ahead; i++) c[i] = first + i * threads < entries ? __ldg(stack + width * (first + i * threads) + 2) : 0;
#pragma unroll
    for (int i = 0; i < ahead; i++) {
      if (first + i * threads < entries) visit(stack + width * (first + i * threads), c[i]);
    }
  }
}

// The sum over this lane and those before it.
__device__ __forceinline__ int running_sum(int value) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int earlier = __shfl_sync(~0u, value, lane - distance);
    if (lane >= distance) value += earlier;
  }
  return value;
}

// Replaces each count by the sum of those before it. All threads call this together.
__device__ __forceinline__ void counts_to_places(unsigned* words) {
  __shared__ int of_warp[threads / 32];
  unsigned* const own = words + threadIdx.x * words_per_thread;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

  int of_thread = 0;
  for (int i = 0; i < words_per_thread; i++) of_thread += (own[i] & 0xffff) + (own[i] >> 16);
  const int up_to_thread = running_sum(of_thread);
  if (lane == 31) of_warp[warp] = up_to_thread;
  __syncthreads();

  const int before_warp = __shfl_sync(~0u, running_sum(of_warp[lane]) - of_warp[lane], warp);
  unsigned place = before_warp + up_to_thread - of_thread;
  for (int i = 0; i < words_per_thread; i++) {
    const unsigned first = own[i] & 0xffff, second = own[i] >> 16;
    own[i] = place | (place + first) << 16;
    place += first + second;
  }
}

}  // namespace grouping

// Each chunk has `parts` thread blocks, which is a power of two.
extern "C" __global__ void __launch_bounds__(grouping::threads, 2)
group_by_c(const int* __restrict__ stack, int size, int width, int least_block_length, int parts,
           int* __restrict__ grouped) {
  using namespace grouping;
  __shared__ unsigned words[threads * words_per_thread];
  const int first = blockIdx.x / parts * chunk;
  const unsigned part = blockIdx.x % parts;
  const int entries = size - first < chunk ? size - first : chunk;
  stack += width * (long long)first;
  grouped += width * (long long)first;

  for (int i = 0; i < words_per_thread; i++) words[i * threads + threadIdx.x] = 0;
  __syncthreads();
  for_each_entry(stack, entries, width, [&](const int*, int c) { count(words, bucket_of(c, least_block_length)); });
  __syncthreads();
  counts_to_places(words);
  __syncthreads();
  for_each_entry(stack, entries, width, [&](const int* from, int c) {
    const unsigned bucket = bucket_of(c, least_block_length);
    if ((bucket & (parts - 1)) != part) return;
    const int a = __ldg(from), b = __ldg(from + 1), last = __ldg(from + width - 1);
    int* const to = grouped + width * count(words, bucket);
    to[0] = a;
    to[1] = b;
    to[2] = c;
    if (width == 4) to[3] = last;
  });
}
