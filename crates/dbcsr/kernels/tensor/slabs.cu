// The kernel for large blocks. A thread block is one team, which copies A and B to shared memory once for all its
// warps, in slabs of w depths, while it multiplies earlier ones.

namespace tensor {

// A slab of A or B in shared memory.
template <class Side, int w, int threads> struct Slab {
  // From one depth to the next. An odd multiple of 4 puts the four rows that half a warp reads at each of four depths
  // in 16 different banks.
  static constexpr int pitch = (Side::length + 3) / 8 * 8 + 4;
  static constexpr int doubles = w * pitch;

  // The warps take the depths in turn, and each lane `width` adjacent doubles at a time.
  template <int width> __device__ __forceinline__ static void copy_in_units(double* to, const double* from, int depths) {
    constexpr int warps = threads / 32;
    const int first_depth = threadIdx.x / 32 % warps, first_row = threadIdx.x % 32 * width;
    const SharedAddress target = shared_address(to + first_depth * pitch + first_row);
    const double* const source = pinned(from + unsigned(first_depth * Side::length + first_row));
#pragma unroll
    for (int depth = 0; depth < w; depth += warps) {
#pragma unroll
      for (int row = 0; row < Side::length; row += 32 * width) {
        if (first_depth + depth < depths && first_row + row < Side::length) {
          start_copy<width>(target + sizeof(double) * (depth * pitch + row), source + (depth * Side::length + row));
        }
      }
    }
  }

  __device__ __forceinline__ static void copy(double* to, const double* from, int depths) {
    const bool is_aligned = Side::length % 2 == 0 && reinterpret_cast<unsigned long long>(from) % 16 == 0;
    if (is_aligned) {
      copy_in_units<2>(to, from, depths);
    } else {
      copy_in_units<1>(to, from, depths);
    }
  }

  // A step's fragments. Beyond its `depths`, a slab still holds an earlier product's elements.
  __device__ __forceinline__ static void read(double (&fragments)[Side::tiles], const double* slab, int first_row,
                                              int step, int depths) {
    const int depth = 4 * step + threadIdx.x % 4;
    const bool has_depth = 4 * step + 3 < depths || depth < depths;
    const double* const of_depth = slab + depth * pitch + first_row;
#pragma unroll
    for (int tile = 0; tile < Side::tiles; tile++) {
      const int row = Side::row(tile, threadIdx.x % 32 / 4);
      fragments[tile] = has_depth && Side::has(first_row, tile, row) ? of_depth[row] : 0.0;
    }
  }
};

// The slabs that shared memory holds: about 32 depths in all, which hide the latency of memory.
__device__ constexpr int stages_for(int w) { return smaller(smm::larger(32 / w, 2), 4); }

}  // namespace tensor

// Each warp holds tile_m x tile_n tiles of C. A thread block's group moves by less than v entries to start with a run.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_mmaSlabs(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  using namespace tensor;
  using Rows = Side<m, tile_m, Order::plain>;
  using Columns = Side<n, tile_n, Order::plain>;
  using OfA = Slab<Rows, w, threads>;
  using OfB = Slab<Columns, w, threads>;
  constexpr int stages = stages_for(w);
  constexpr int stage_doubles = OfA::doubles + OfB::doubles;
  __shared__ __align__(16) double ring[stages * stage_doubles];

  const Group group = group_of<grouping, 1, v>(stack, size, 0);
  if (group.begin >= group.end) return;
  Sums<Rows, Columns, threads * minblocks> sums(threadIdx.x / 32);

  // The copies run all but one stage ahead, on into the next products.
  struct {
    int entry, a, b, depth = 0, stage = 0;
  } ahead;
  const auto turn_to = [&](int entry) {
    ahead.entry = entry;
    ahead.depth = 0;
    if (entry == group.end) return;
    ahead.a = __ldg(stack + 3 * entry) - 1;
    ahead.b = __ldg(stack + 3 * entry + 1) - 1;
  };
  const auto after = [](int stage) { return stage == stages - 1 ? 0 : stage + 1; };
  const auto copy_slab = [&] {
    if (ahead.entry < group.end) {
      const int depths = k % w == 0 ? w : smaller(w, k - ahead.depth);
      double* const to = ring + ahead.stage * stage_doubles;
      OfA::copy(to, a + ahead.a + ahead.depth * m, depths);
      OfB::copy(to + OfA::doubles, b + ahead.b + ahead.depth * n, depths);
      ahead.stage = after(ahead.stage);
      ahead.depth += w;
      if (ahead.depth >= k) turn_to(ahead.entry + 1);
    }
    // An empty batch keeps the count.
    close_batch();
  };

  int stage = 0;
  const auto multiply_slab = [&](int depths) {
    await_batches<stages - 2>();
    // Behind this, all threads' copies of this slab have arrived, and none still reads the last one.
    __syncthreads();
    copy_slab();
    const double* const slab = ring + stage * stage_doubles;
#pragma unroll
    for (int step = 0; step < w / 4; step++) {
      if (4 * step >= depths) break;
      double of_a[tile_m], of_b[tile_n];
      OfA::read(of_a, slab, sums.first_row, step, depths);
      OfB::read(of_b, slab + OfA::doubles, sums.first_column, step, depths);
      sums.multiply(of_a, of_b);
    }
    stage = after(stage);
  };

  turn_to(group.begin);
  for (int slab = 0; slab < stages - 1; slab++) copy_slab();
  int block = __ldg(stack + 3 * group.begin + 2);
  for (int entry = group.begin; entry < group.end; entry++) {
    // Offsets are one-based, so 0 is no block's.
    const int next_block = entry + 1 < group.end ? __ldg(stack + 3 * (entry + 1) + 2) : 0;
#pragma unroll 1
    for (int slab = 0; slab < k / w; slab++) multiply_slab(w);
    if (k % w > 0) multiply_slab(k % w);
    if (block != next_block) sums.flush(c + block - 1);
    block = next_block;
  }
}
