// The kernels whose warps load their fragments straight from global memory, through the first-level cache. They have
// no barrier, so each warp goes at its own pace.

namespace tensor {

// A lane's way into one block of A or B, whose element (row, depth) lies at depth * length + row.
template <class Side, int k> struct Fragments {
  // Its row of the first tile of a pair, of the second, and of a tile without a partner.
  const double *first_of_pair, *second_of_pair, *single;

  __device__ __forceinline__ static int lane_row() { return threadIdx.x % 32 / 4; }
  __device__ __forceinline__ static int lane_depth() { return threadIdx.x % 4; }

  // Whether this lane loads the tile's partner in its place.
  __device__ __forceinline__ static bool is_swapped(int tile) {
    return Side::order == Order::swapped && Side::is_paired(tile) && lane_depth() >= 2;
  }

  // The row that it loads in the place of this tile's.
  __device__ __forceinline__ static int loaded_row(int tile) {
    const int to_partner = Side::row(tile ^ 1, 0) - Side::row(tile, 0);
    return Side::row(tile, lane_row()) + (is_swapped(tile) ? to_partner : 0);
  }

  __device__ __forceinline__ static Fragments of(const double* matrix, int block, int first_row) {
    const unsigned start = unsigned(block) + lane_depth() * Side::length + first_row;
    const double* const first = pinned(matrix + (start + loaded_row(0)));
    const double* const second =
        Side::order == Order::swapped ? pinned(matrix + (start + loaded_row(1))) : first + Side::row(1, 0);
    return {first, second, Side::order == Order::plain ? first : pinned(matrix + (start + lane_row()))};
  }

  // Starts loading a step's fragments. What lies beyond the block is not read, and counts as zero.
  __device__ __forceinline__ void load(double (&loaded)[Side::tiles], int first_row, int step) const {
    const bool has_depth = 4 * step + 3 < k || 4 * step + lane_depth() < k;
#pragma unroll
    for (int tile = 0; tile < Side::tiles; tile++) {
      const double* const of_pair = tile % 2 == 0 ? first_of_pair : second_of_pair;
      const double* const row = Side::is_paired(tile) ? of_pair + tile / 2 * 16 : single + 8 * tile;
      const bool is_inside = has_depth && Side::has(first_row, tile, loaded_row(tile));
      loaded[tile] = is_inside ? load_global(row + 4 * step * Side::length) : 0.0;
    }
  }

  // Undoes the swap. That waits for the loads, so it comes as late as it can.
  __device__ __forceinline__ static void arrange(const double (&loaded)[Side::tiles], double (&by_tile)[Side::tiles]) {
#pragma unroll
    for (int tile = 0; tile < Side::tiles; tile++) by_tile[tile] = is_swapped(tile) ? loaded[tile ^ 1] : loaded[tile];
  }
};

// Below 13 rows the second tile has so few that the plain order takes no more passes.
__device__ constexpr Order order_for(int length, bool may_interleave) {
  if (length % 8 == 0) return Order::swapped;
  return may_interleave && length % 2 == 1 && length >= 13 ? Order::interleaved : Order::plain;
}

template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks,
          bool in_strips>
__device__ __forceinline__ void from_fragments(const int* __restrict__ stack, int size, const double* __restrict__ a,
                                               const double* __restrict__ b, double* c) {
  // Interleaved rows would spread the atomic adds of a direct flush over twice the sectors.
  using Rows = Side<m, tile_m, order_for(m, in_strips)>;
  using Columns = Side<n, tile_n, order_for(n, true)>;
  using MySums = Sums<Rows, Columns, threads * minblocks>;
  using OfA = Fragments<Rows, k>;
  using OfB = Fragments<Columns, k>;
  struct Product {
    Entry entry;
    OfA a;
    OfB b;
  };
  struct Step {
    double a[tile_m], b[tile_n];
  };
  // The loads run w depths ahead: some steps of one product, or else several whole products. Each step that is
  // multiplied makes room for another.
  constexpr int steps = ceil_div(k, 4);
  constexpr int steps_ahead = smaller(w / 4, steps);
  constexpr int products_ahead = smm::larger(w / 4 / steps, 1);
  // Behind the last product there is nothing to load. A test for that breaks up the loop, and so pays only if it saves
  // the loads of half a product.
  constexpr bool skips_last_loads = 2 * steps_ahead >= steps;
  constexpr int warps = threads / 32;

  // From a shuffle, the compiler knows that all lanes have the same.
  const int warp = __shfl_sync(all_lanes, threadIdx.x / 32, 0);
  const Group group = group_of<grouping, warps / MySums::team_warps, v>(stack, size, warp / MySums::team_warps);
  MySums sums(warp);

  const auto take = [&](EntryQueue& queue) {
    const Entry entry = queue.next();
    return Product{entry, OfA::of(a, entry.a, sums.first_row), OfB::of(b, entry.b, sums.first_column)};
  };
  const auto load = [&](Step& slot, const Product& product, int step) {
    product.a.load(slot.a, sums.first_row, step);
    product.b.load(slot.b, sums.first_column, step);
  };
  const auto multiply = [&](const Step& slot) {
    Step arranged;
    OfA::arrange(slot.a, arranged.a);
    OfB::arrange(slot.b, arranged.b);
    sums.multiply(arranged.a, arranged.b);
  };
  const auto flush = [&](double* block) {
    if constexpr (in_strips) {
      __shared__ double strips[warps][MySums::strip_doubles];
      sums.flush_in_strips(block, strips[warp]);
    } else {
      sums.flush(block);
    }
  };

  for (int first = group.begin; first < group.end; first += 32) {
    EntryQueue queue(stack + 3 * first, group.end - first);
    Product products[products_ahead];
    Step slots[products_ahead][steps_ahead];
#pragma unroll
    for (int p = 0; p < products_ahead; p++) {
      products[p] = take(queue);
      if (p > 0 && !products[p].entry.exists) continue;
#pragma unroll
      for (int step = 0; step < steps_ahead; step++) load(slots[p][step], products[p], step);
    }

    while (products[0].entry.exists) {
#pragma unroll
      for (int p = 0; p < products_ahead; p++) {
        Product& product = products[p];
        if (p > 0 && !product.entry.exists) break;
        const Product successor = take(queue);
#pragma unroll
        for (int step = 0; step < steps; step++) {
          Step& slot = slots[p][step % steps_ahead];
          multiply(slot);
          if (step + steps_ahead < steps) {
            load(slot, product, step + steps_ahead);
          } else if (!skips_last_loads || successor.entry.exists) {
            load(slot, successor, step % steps_ahead);
          }
        }
        if (product.entry.ends_run) flush(c + product.entry.c);
        product = successor;
      }
    }
  }
}

}  // namespace tensor

// Each warp holds tile_m x tile_n tiles of C and loads w depths ahead. A thread block has whole teams, whose groups
// move by less than v entries to start with a run. The sums leave straight from the registers.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_mmaDirect(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  tensor::from_fragments<m, n, k, tile_m, tile_n, w, v, threads, grouping, minblocks, false>(stack, size, a, b, c);
}

// As smm_mmaDirect, but the sums leave in strips, by fewer and wider atomic adds.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_mmaStrips(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  tensor::from_fragments<m, n, k, tile_m, tile_n, w, v, threads, grouping, minblocks, true>(stack, size, a, b, c);
}
