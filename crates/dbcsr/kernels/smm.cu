// Stacks of small matrix products, C[c] += A[a] * B[b], in double precision.
//
// A stack entry is three one-based element offsets. A(i, l) lies at l*m + i, B(l, j) at l*n + j
// and C(i, j) at j*m + i. Entries of one C block (a run) are adjacent, but a run can span thread
// blocks, so C is only ever updated by atomic adds.
//
// The five kernels take the parameters of DBCSR's algorithms of the same names and use the same
// amount of shared memory, so that one table entry means the same occupancy in both.

namespace smm {

__device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
__device__ constexpr int larger(int a, int b) { return a > b ? a : b; }
__device__ constexpr int smaller(int a, int b) { return a < b ? a : b; }

// This thread block's share of the stack, with zero-based offsets.
template <int threads, int grouping> struct Entries {
  int offsets[3 * grouping];

  // Returns the number of entries. The caller synchronises before reading them.
  __device__ __forceinline__ int load(const int* __restrict__ stack, int size) {
    const int first = blockIdx.x * grouping;
    const int count = smaller(grouping, size - first);
#pragma unroll
    for (int pass = 0; pass < ceil_div(3 * grouping, threads); pass++) {
      const int i = pass * threads + threadIdx.x;
      if (i < 3 * count) offsets[i] = __ldg(stack + 3 * first + i) - 1;
    }
    return count;
  }
  __device__ __forceinline__ int a(int entry) const { return offsets[3 * entry]; }
  __device__ __forceinline__ int b(int entry) const { return offsets[3 * entry + 1]; }
  __device__ __forceinline__ int c(int entry) const { return offsets[3 * entry + 2]; }
  __device__ __forceinline__ bool ends_run(int entry, int count) const {
    return entry == count - 1 || c(entry) != c(entry + 1);
  }
};

// Up to `capacity` consecutive doubles on their way from global to shared memory, spread over
// the registers of the whole thread block.
template <int capacity, int threads> struct Staging {
  double held[ceil_div(capacity, threads)];

  template <int length> __device__ __forceinline__ void fetch(const double* __restrict__ from) {
#pragma unroll
    for (int pass = 0; pass < ceil_div(length, threads); pass++) {
      const int i = pass * threads + threadIdx.x;
      if ((pass + 1) * threads <= length || i < length) held[pass] = __ldg(from + i);
    }
  }
  template <int length> __device__ __forceinline__ void deposit(double* to) const {
#pragma unroll
    for (int pass = 0; pass < ceil_div(length, threads); pass++) {
      const int i = pass * threads + threadIdx.x;
      if ((pass + 1) * threads <= length || i < length) to[i] = held[pass];
    }
  }
};

template <int length, int threads>
__device__ __forceinline__ void copy(const double* __restrict__ from, double* to) {
  for (int i = threadIdx.x; i < length; i += threads) to[i] = __ldg(from + i);
}

// One thread's tile of C. A tile that overhangs the matrix multiplies whatever lies behind its
// operands in shared memory, which is cheaper than a test; those sums are never written.
template <int m, int n, int tile_m, int tile_n, int threads> struct Tile {
  static constexpr int rows = ceil_div(m, tile_m), columns = ceil_div(n, tile_n);
  double sum[tile_m * tile_n] = {};
  const int row = threadIdx.x % rows * tile_m, column = threadIdx.x / rows * tile_n;

  __device__ __forceinline__ bool owned() const {
    return rows * columns == threads || threadIdx.x < rows * columns;
  }

  template <int depth> __device__ __forceinline__ void multiply(const double* a, const double* b) {
    if (!owned()) return;
    for (int l = 0; l < depth; l++) {
#pragma unroll
      for (int i = 0; i < tile_m; i++) {
#pragma unroll
        for (int j = 0; j < tile_n; j++) sum[i * tile_n + j] += a[l * m + row + i] * b[l * n + column + j];
      }
    }
  }

  // Adds the sums to `c`, `width` columns at a time, and clears them. They pass through `buffer`
  // so that the atomic adds are coalesced. The buffer must be free on entry; the caller
  // synchronises before using it again.
  template <int width> __device__ __forceinline__ void flush(double* buffer, double* c) {
    for (int first = 0; first < n; first += width) {
      const int end = smaller(first + width, n);
      if (first > 0) __syncthreads();
      if (owned()) {
#pragma unroll
        for (int j = 0; j < tile_n; j++) {
          if (column + j < first || column + j >= end) continue;
#pragma unroll
          for (int i = 0; i < tile_m; i++) {
            if (m % tile_m == 0 || row + i < m) buffer[(column + j - first) * m + row + i] = sum[i * tile_n + j];
          }
        }
      }
      __syncthreads();
      for (int i = threadIdx.x; i < (end - first) * m; i += threads) atomicAdd(c + first * m + i, buffer[i]);
    }
#pragma unroll
    for (int i = 0; i < tile_m * tile_n; i++) sum[i] = 0.0;
  }
};

// Doubles of shared memory for whole operands, with room for overhanging tiles.
__device__ constexpr int whole_doubles(int m, int n, int k, int tile_m, int tile_n) {
  return larger(m * n, larger(m * k + k * tile_n * ceil_div(n, tile_n), tile_m * ceil_div(m, tile_m) * k + 1));
}

// The body of both large kernels. With `look_ahead`, the next product's first slab is fetched
// during this product's last multiplication.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, bool look_ahead>
__device__ __forceinline__ void in_slabs(const int* __restrict__ stack, int size, const double* __restrict__ a,
                                         const double* __restrict__ b, double* c) {
  using MyTile = Tile<m, n, tile_m, tile_n, threads>;
  constexpr int slabs = k / w, tail = k % w;
  constexpr int doubles = larger(larger((w - 1) * m + MyTile::rows * tile_m, v * m),
                                 m * w + (w - 1) * n + MyTile::columns * tile_n);
  __shared__ Entries<threads, grouping> entries;
  __shared__ double buffer[doubles];
  double* const slab_a = buffer;
  double* const slab_b = buffer + m * w;
  Staging<m * w, threads> next_a;
  Staging<n * w, threads> next_b;
  MyTile tile;

  const auto fetch_first_slab = [&](int entry) {
    next_a.template fetch<m * w>(a + entries.a(entry));
    next_b.template fetch<n * w>(b + entries.b(entry));
  };
  const auto deposit_slab = [&] {
    __syncthreads();
    next_a.template deposit<m * w>(slab_a);
    next_b.template deposit<n * w>(slab_b);
    __syncthreads();
  };

  const int count = entries.load(stack, size);
  __syncthreads();
  if (look_ahead) fetch_first_slab(0);
  for (int entry = 0; entry < count; entry++) {
    if (!look_ahead) fetch_first_slab(entry);
    const double* from_a = a + entries.a(entry);
    const double* from_b = b + entries.b(entry);
    for (int slab = 1; slab < slabs; slab++) {
      deposit_slab();
      next_a.template fetch<m * w>(from_a + slab * m * w);
      next_b.template fetch<n * w>(from_b + slab * n * w);
      tile.template multiply<w>(slab_a, slab_b);
    }
    deposit_slab();
    if (tail > 0) {
      next_a.template fetch<m * tail>(from_a + slabs * m * w);
      next_b.template fetch<n * tail>(from_b + slabs * n * w);
      tile.template multiply<w>(slab_a, slab_b);
      __syncthreads();
      next_a.template deposit<m * tail>(slab_a);
      next_b.template deposit<n * tail>(slab_b);
      __syncthreads();
    }
    if (look_ahead && entry + 1 < count) fetch_first_slab(entry + 1);
    tile.template multiply<(tail > 0 ? tail : w)>(slab_a, slab_b);
    if (entries.ends_run(entry, count)) {
      __syncthreads();
      tile.template flush<smaller(v, n)>(buffer, c + entries.c(entry));
    }
  }
}

}  // namespace smm

// One thread for each element of C, and one atomic add for each product.
template <int m, int n, int k, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_tiny(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  __shared__ smm::Entries<threads, grouping> entries;
  __shared__ double buffer[k * (m + n)];
  const int row = threadIdx.x % m, column = threadIdx.x / m;

  const int count = entries.load(stack, size);
  for (int entry = 0; entry < count; entry++) {
    __syncthreads();
    smm::copy<m * k, threads>(a + entries.a(entry), buffer);
    smm::copy<n * k, threads>(b + entries.b(entry), buffer + m * k);
    __syncthreads();
    if (threadIdx.x < m * n) {
      double sum = 0.0;
      for (int l = 0; l < k; l++) sum += buffer[l * m + row] * buffer[m * k + l * n + column];
      atomicAdd(c + entries.c(entry) + threadIdx.x, sum);
    }
  }
}

// Whole operands in shared memory, a tile of C in each thread's registers.
template <int m, int n, int k, int tile_m, int tile_n, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_small(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  __shared__ smm::Entries<threads, grouping> entries;
  __shared__ double buffer[smm::whole_doubles(m, n, k, tile_m, tile_n)];
  smm::Tile<m, n, tile_m, tile_n, threads> tile;

  const int count = entries.load(stack, size);
  for (int entry = 0; entry < count; entry++) {
    __syncthreads();
    smm::copy<m * k, threads>(a + entries.a(entry), buffer);
    smm::copy<n * k, threads>(b + entries.b(entry), buffer + m * k);
    __syncthreads();
    tile.template multiply<k>(buffer, buffer + m * k);
    if (entries.ends_run(entry, count)) {
      __syncthreads();
      tile.template flush<n>(buffer, c + entries.c(entry));
    }
  }
}

// As smm_small, with the next product's operands fetched during the multiplication.
template <int m, int n, int k, int tile_m, int tile_n, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_medium(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  __shared__ smm::Entries<threads, grouping> entries;
  __shared__ double buffer[smm::whole_doubles(m, n, k, tile_m, tile_n)];
  smm::Staging<m * k, threads> next_a;
  smm::Staging<n * k, threads> next_b;
  smm::Tile<m, n, tile_m, tile_n, threads> tile;

  const auto fetch = [&](int entry) {
    next_a.template fetch<m * k>(a + entries.a(entry));
    next_b.template fetch<n * k>(b + entries.b(entry));
  };

  const int count = entries.load(stack, size);
  __syncthreads();
  fetch(0);
  for (int entry = 0; entry < count; entry++) {
    __syncthreads();
    next_a.template deposit<m * k>(buffer);
    next_b.template deposit<n * k>(buffer + m * k);
    __syncthreads();
    if (entry + 1 < count) fetch(entry + 1);
    tile.template multiply<k>(buffer, buffer + m * k);
    if (entries.ends_run(entry, count)) {
      __syncthreads();
      tile.template flush<n>(buffer, c + entries.c(entry));
    }
  }
}

// k in slabs of w, each fetched while the last is multiplied; C leaves in slabs of v columns.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_largeDB1(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  smm::in_slabs<m, n, k, tile_m, tile_n, w, v, threads, grouping, false>(stack, size, a, b, c);
}

// As smm_largeDB1, and the next product's first slab is fetched early too.
template <int m, int n, int k, int tile_m, int tile_n, int w, int v, int threads, int grouping, int minblocks>
__global__ void __launch_bounds__(threads, minblocks)
smm_largeDB2(const int* __restrict__ stack, int size, const double* __restrict__ a, const double* __restrict__ b, double* c) {
  smm::in_slabs<m, n, k, tile_m, tile_n, w, v, threads, grouping, true>(stack, size, a, b, c);
}
