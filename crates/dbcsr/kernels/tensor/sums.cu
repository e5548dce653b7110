// A warp's part of a C block: tile_m x tile_n tiles in its registers. The warps that hold one block are a team.
//
// Tiles may overhang the block, and zeros stand in for what lies beyond it. Beyond k, both factors are such zeros.
// Beyond m or n, one of them may meet an infinity, but the NaN that this gives is in a sum that is never written.

namespace tensor {

using smm::ceil_div;
using smm::smaller;

constexpr unsigned all_lanes = ~0u;

// Which of the 16 rows of two adjacent tiles each lane takes. The first-level cache serves half a warp at a time,
// which is four rows at each of four depths, and takes a further pass for each two that lie in one of its 16 banks.
enum class Order {
  // The first tile has the first eight.
  plain,
  // Half a warp has every fourth row. If the side is odd, its four depths then share no bank.
  interleaved,
  // If the side is a multiple of 8, the same rows of several depths share their banks. So the tiles take four rows in
  // turn, and the lanes of the two later depths load them in the other order.
  swapped,
};

// The rows of A and C, or likewise the columns of B and C, as the warps of a team divide them.
template <int length_, int tiles_, Order order_> struct Side {
  static constexpr int length = length_, tiles = tiles_;
  static constexpr Order order = tiles > 1 ? order_ : Order::plain;
  // A warp's rows, with the overhang.
  static constexpr int span = 8 * tiles;
  static constexpr int warps = ceil_div(length, span);

  __device__ static constexpr bool is_paired(int tile) { return tile < tiles / 2 * 2; }

  // The warp's row that is row r of this tile.
  __device__ static constexpr int row(int tile, int r) {
    if (order == Order::plain || !is_paired(tile)) return 8 * tile + r;
    if (order == Order::interleaved) return tile / 2 * 16 + tile % 2 * 2 + (r & 3) * 4 + (r >> 2);
    return tile / 2 * 16 + tile % 2 * 4 + (r & 3) + (r >> 2) * 8;
  }

  // Whether a row of this tile lies in the block, for a warp that starts at row `first`.
  __device__ static constexpr bool has(int first, int tile, int row_of_warp) {
    const int last_of_tile = row(order == Order::swapped && is_paired(tile) ? tile | 1 : tile, 7);
    const bool always = (warps - 1) * span + last_of_tile < length;
    return always || first + row_of_warp < length;
  }
};

template <class Rows, class Columns, int resident_threads> struct Sums {
  static constexpr int m = Rows::length, n = Columns::length;
  static constexpr int team_warps = Rows::warps * Columns::warps;
  // A strip is the warp's rows of up to 16 columns.
  static constexpr int strip_rows = smaller(Rows::span, m);
  static constexpr int strip_doubles = strip_rows * smaller(Columns::span, 16);

  double sums[Rows::tiles][Columns::tiles][2] = {};
  const int first_row, first_column;

  __device__ __forceinline__ explicit Sums(int warp)
      : first_row(warp % Rows::warps * Rows::span), first_column(warp / Rows::warps % Columns::warps * Columns::span) {}

  // A last, odd row of tiles has no partners below it. It pairs tiles side by side, by multiplying B' and A'.
  __device__ static constexpr bool is_transposed(int i, int j) { return !Rows::is_paired(i) && Columns::is_paired(j); }

  // One step: adds the products of four depths.
  __device__ __forceinline__ void multiply(const double (&a)[Rows::tiles], const double (&b)[Columns::tiles]) {
#pragma unroll
    for (int j = 0; j < Columns::tiles; j++) {
#pragma unroll
      for (int i = 0; Rows::is_paired(i); i += 2) {
        multiply_pair<resident_threads>(sums[i][j], sums[i + 1][j], a[i], a[i + 1], b[j]);
      }
    }
    if constexpr (Rows::tiles % 2 == 1) {
      constexpr int i = Rows::tiles - 1, last = Columns::tiles - 1;
#pragma unroll
      for (int j = 0; Columns::is_paired(j); j += 2) {
        multiply_pair<resident_threads>(sums[i][j], sums[i][j + 1], b[j], b[j + 1], a[i]);
      }
      if (!Columns::is_paired(last)) multiply_tile(sums[i][last], a[i], b[last]);
    }
  }

  struct Place {
    int row, column;
    __device__ constexpr int offset() const { return column * m + row; }
  };

  // Where a lane's sums[i][j][half] lies in the warp's part of C.
  __device__ static constexpr Place place(int lane, int i, int j, int half) {
    const int down = lane >> 2, across = 2 * (lane & 3) + half;
    if (is_transposed(i, j)) return {Rows::row(i, across), Columns::row(j, down)};
    return {Rows::row(i, down), Columns::row(j, across)};
  }

  // How far a lane's sums of a tile lie behind those of lane 0. All paired tiles give the same, and are spelt as the
  // first so that the compiler sees it.
  __device__ static constexpr int lane_offset(int lane, int i, int j) {
    const int like_i = Rows::is_paired(i) ? 0 : i, like_j = Columns::is_paired(j) ? 0 : j;
    return place(lane, like_i, like_j, 0).offset() - place(0, like_i, like_j, 0).offset();
  }

  // Adds the sums to a block straight from the registers, and clears them.
  __device__ __forceinline__ void flush(double* block) {
    const int lane = fresh_lane();
    double* const part = block + first_column * m + first_row;
#pragma unroll
    for (int j = 0; j < Columns::tiles; j++) {
#pragma unroll
      for (int half = 0; half < 2; half++) {
#pragma unroll
        for (int i = 0; i < Rows::tiles; i++) {
          const Place own = place(lane, i, j, half);
          if (Rows::has(first_row, i, own.row) && Columns::has(first_column, j, own.column)) {
            double* const of_lane = pinned(part + lane_offset(lane, i, j));
            add_global(of_lane + place(0, i, j, half).offset(), sums[i][j][half]);
          }
          sums[i][j][half] = 0.0;
        }
      }
    }
  }

  // The same through the warp's own `strip` of shared memory. Each atomic add then has adjacent elements, and so
  // touches fewer sectors of the second-level cache.
  __device__ __forceinline__ void flush_in_strips(double* block, double* strip) {
    const int lane = fresh_lane();
    double* const part = block + first_column * m + first_row;
#pragma unroll
    for (int first_tile = 0; first_tile < Columns::tiles; first_tile += 2) {
      const int left = 8 * first_tile;
#pragma unroll
      for (int j = first_tile; j < first_tile + 2; j++) {
        if (j == Columns::tiles) break;
#pragma unroll
        for (int half = 0; half < 2; half++) {
#pragma unroll
          for (int i = 0; i < Rows::tiles; i++) {
            const Place own = place(lane, i, j, half);
            if (Rows::has(0, i, own.row)) strip[(own.column - left) * strip_rows + own.row] = sums[i][j][half];
            sums[i][j][half] = 0.0;
          }
        }
      }
      __syncwarp();
      const int columns = smaller(smaller(16, Columns::span - left), n - first_column - left);
#pragma unroll
      for (int pass = 0; pass < ceil_div(strip_doubles, 32); pass++) {
        const int at = 32 * pass + lane;
        if (at >= columns * strip_rows) continue;
        if (strip_rows == m) {
          add_global(pinned(part + lane) + (left * m + 32 * pass), strip[at]);
        } else if (first_row + at % strip_rows < m) {
          add_global(part + (left + at / strip_rows) * m + at % strip_rows, strip[at]);
        }
      }
      __syncwarp();
    }
  }
};

}  // namespace tensor
