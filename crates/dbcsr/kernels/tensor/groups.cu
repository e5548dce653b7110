// Which entries of the stack a team multiplies, and in which order.

namespace tensor {

// A team's entries.
struct Group {
  int begin, end;
};

// Where a group that is due to start at `entry` does start: at the first of the next `window` entries that starts a
// run, or else there. A run that is not cut in two is added to C only once. All lanes of a warp call this together.
template <int window> __device__ __forceinline__ int group_start(const int* __restrict__ stack, int size, int entry) {
  if (entry >= size) return size;
  if (window == 1 || entry == 0) return entry;
  const int lane = threadIdx.x % 32;
  const int own = entry + lane;
  const bool starts_run = lane < window && (own >= size || __ldg(stack + 3 * own + 2) != __ldg(stack + 3 * own - 1));
  const unsigned starts = __ballot_sync(all_lanes, starts_run);
  return starts ? entry + __ffs(starts) - 1 : entry;
}

// The group of one of the teams that divide a thread block's `grouping` entries. It may be empty. Each group ends
// where the next starts, so every entry of any stack, in whatever order, is in exactly one.
template <int grouping, int teams, int window>
__device__ __forceinline__ Group group_of(const int* __restrict__ stack, int size, int team) {
  constexpr int per_team = ceil_div(grouping, teams);
  const auto start_of = [&](int place) {
    return group_start<window>(stack, size, blockIdx.x * grouping + smaller(place * per_team, grouping));
  };
  return {start_of(team), start_of(team + 1)};
}

// An entry, with zero-based offsets.
struct Entry {
  int a, b, c;
  // False behind the last one. The blocks of A and B are then the first one's, so they may still be read.
  bool exists;
  bool ends_run;
};

// Up to 32 entries, one in each lane. It hands them out by C block, which joins the runs that binning has mixed.
struct EntryQueue {
  int own_a = 0, own_b = 0, own_c = 0;
  // The present run's block.
  int c = 0;
  // The lanes whose entries are left: of the present run, and of the others.
  unsigned in_run = 0, waiting;

  __device__ __forceinline__ EntryQueue(const int* __restrict__ first, int count) {
    const int lane = threadIdx.x % 32;
    if (lane < count) {
      own_a = __ldg(first + 3 * lane) - 1;
      own_b = __ldg(first + 3 * lane + 1) - 1;
      own_c = __ldg(first + 3 * lane + 2) - 1;
    }
    waiting = count >= 32 ? all_lanes : (1u << count) - 1;
  }

  __device__ __forceinline__ Entry next() {
    if (!in_run && waiting) {
      c = __shfl_sync(all_lanes, own_c, __ffs(waiting) - 1);
      in_run = __ballot_sync(all_lanes, own_c == c) & waiting;
      waiting ^= in_run;
    }
    const bool exists = in_run;
    const int lane = exists ? __ffs(in_run) - 1 : 0;
    in_run &= in_run - 1;
    return {__shfl_sync(all_lanes, own_a, lane), __shfl_sync(all_lanes, own_b, lane), c, exists, !in_run};
  }
};

}  // namespace tensor
