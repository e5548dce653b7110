// The general kernel, which takes its sizes at run time. It serves mixed stacks, and a shape until its own kernel is
// compiled. It is compiled behind DBCSR's tensor-core kernels, whose instructions and layouts it shares.
//
// An entry is the one-based offsets of A, B and C. In a mixed stack its sides follow, as m + 256 n + 65536 k.

namespace general {

constexpr int threads = 128, minblocks = 4;

// A lane's entry, with zero-based offsets.
struct Entry {
  int a, b, c, sides;
};

// What a warp multiplies at a time: the entries of one C block, and up to 32 x 32 of its elements.
struct Part {
  // The lanes that hold the entries.
  unsigned run;
  int m, n, first_row, first_column;
};

// Adds a part to its block, from tiles of 8 x 8 that may overhang it. The loads of `steps` steps start together.
template <int tile_m, int tile_n, int steps>
__device__ __forceinline__ void add_part(const Part& part, const Entry& own, const double* a, const double* b, double* block) {
  const int m = part.m, n = part.n;
  const int lane_row = threadIdx.x % 32 / 4, lane_depth = threadIdx.x % 4;
  const int row = part.first_row + lane_row, column = part.first_column + lane_row;
  double sums[tile_m][tile_n][2] = {};

  for (unsigned left = part.run; left; left &= left - 1) {
    const int lane = __ffs(left) - 1;
    const int k = __shfl_sync(tensor::all_lanes, own.sides, lane) >> 16;
    const double* const of_a = a + __shfl_sync(tensor::all_lanes, own.a, lane) + row;
    const double* const of_b = b + __shfl_sync(tensor::all_lanes, own.b, lane) + column;
#pragma unroll 1
    for (int first_depth = 0; first_depth < k; first_depth += 4 * steps) {
      // What lies beyond a block is not read, and counts as zero.
      double rows[steps][tile_m], columns[steps][tile_n];
#pragma unroll
      for (int step = 0; step < steps; step++) {
        const int depth = first_depth + 4 * step + lane_depth;
        const double* const at_a = tensor::pinned(of_a + depth * m);
        const double* const at_b = tensor::pinned(of_b + depth * n);
#pragma unroll
        for (int i = 0; i < tile_m; i++) rows[step][i] = depth < k && row + 8 * i < m ? tensor::load_global(at_a + 8 * i) : 0.0;
#pragma unroll
        for (int j = 0; j < tile_n; j++) columns[step][j] = depth < k && column + 8 * j < n ? tensor::load_global(at_b + 8 * j) : 0.0;
      }
#pragma unroll
      for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int j = 0; j < tile_n; j++) {
#pragma unroll
          for (int i = 0; i < tile_m; i += 2) {
            tensor::multiply_pair<threads * minblocks>(sums[i][j], sums[i + 1][j], rows[step][i], rows[step][i + 1], columns[step][j]);
          }
        }
      }
    }
  }

#pragma unroll
  for (int j = 0; j < tile_n; j++) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int own_column = part.first_column + 8 * j + 2 * lane_depth + half;
      double* const to = tensor::pinned(block + (own_column * m + row));
#pragma unroll
      for (int i = 0; i < tile_m; i++) {
        if (own_column < n && row + 8 * i < m) tensor::add_global(to + 8 * i, sums[i][j][half]);
      }
    }
  }
}

}  // namespace general

// Each warp takes `per_warp` entries, at most 32. With a `width` of 3, all have these `sides`.
extern "C" __global__ void __launch_bounds__(general::threads, general::minblocks)
multiply_any(const int* __restrict__ stack, int size, int width, int sides, int per_warp, const double* __restrict__ a,
             const double* __restrict__ b, double* c) {
  using namespace general;
  const int lane = threadIdx.x % 32;
  const int index = (blockIdx.x * (threads / 32) + threadIdx.x / 32) * per_warp + lane;
  const bool has_entry = lane < per_warp && index < size;
  Entry own = {0, 0, 0, sides};
  if (has_entry) {
    const int* const entry = stack + width * (long long)index;
    own = {__ldg(entry) - 1, __ldg(entry + 1) - 1, __ldg(entry + 2) - 1, width == 4 ? __ldg(entry + 3) : sides};
  }

  for (unsigned waiting = __ballot_sync(tensor::all_lanes, has_entry); waiting;) {
    const int first = __ffs(waiting) - 1;
    const int offset = __shfl_sync(tensor::all_lanes, own.c, first);
    const int of_first = __shfl_sync(tensor::all_lanes, own.sides, first);
    Part part = {__ballot_sync(tensor::all_lanes, own.c == offset) & waiting, of_first & 255, of_first >> 8 & 255};
    waiting ^= part.run;
    for (part.first_column = 0; part.first_column < part.n; part.first_column += 32) {
      for (part.first_row = 0; part.first_row < part.m; part.first_row += 32) {
        if (part.m - part.first_row <= 16 && part.n - part.first_column <= 16) {
          add_part<2, 2, 4>(part, own, a, b, c + offset);
        } else {
          add_part<4, 4, 2>(part, own, a, b, c + offset);
        }
      }
    }
  }
}
