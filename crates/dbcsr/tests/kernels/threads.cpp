// Just enough of CUDA to run a thread block on a CPU. Its threads are coroutines. Each runs until it has to wait for
// others, in an order that reverses from block to block, so a missing barrier gives a wrong result.
#include <ucontext.h>

#include <array>
#include <functional>
#include <vector>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

static struct { unsigned x; } threadIdx, blockIdx;
static ucontext_t scheduler;
static std::vector<ucontext_t> contexts;
static std::vector<bool> has_ended;
static std::function<void()> body;
// Rises whenever a thread reaches a barrier or its end.
static long progress;

struct Barrier {
  int arrived = 0;
  long openings = 0;

  // The last to arrive waits too, so that the threads go on in their order.
  void wait_for(int threads) {
    const long before = openings;
    progress++;
    if (++arrived == threads) arrived = 0, openings++;
    do swapcontext(&contexts[threadIdx.x], &scheduler);
    while (openings == before);
  }
};
static Barrier block_barrier;
static std::array<Barrier, 32> warp_barriers;

static void __syncthreads() { block_barrier.wait_for(contexts.size()); }
static void __syncwarp() { warp_barriers[threadIdx.x / 32].wait_for(32); }

// The value of each lane of the warp. All lanes have to ask. Two buffers in turn save a second barrier.
template <class T> static const std::array<T, 32>& of_each_lane(T own) {
  static std::array<T, 32> values[32][2];
  std::array<T, 32>& of_warp = values[threadIdx.x / 32][warp_barriers[threadIdx.x / 32].openings % 2];
  of_warp[threadIdx.x % 32] = own;
  __syncwarp();
  return of_warp;
}

static int __ffs(unsigned bits) { return __builtin_ffs(bits); }
static int __shfl_sync(unsigned, int value, int lane) { return of_each_lane(value)[lane & 31]; }

static unsigned __ballot_sync(unsigned, bool holds) {
  const std::array<bool, 32>& votes = of_each_lane(holds);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; lane++) bits |= unsigned(votes[lane]) << lane;
  return bits;
}

// Runs `body`, and returns how many threads were left waiting for ever.
static int run_block(int threads) {
  static std::vector<char> stacks(1024 << 16);
  contexts.assign(threads, {});
  has_ended.assign(threads, false);
  block_barrier = {};
  warp_barriers = {};
  for (int t = 0; t < threads; t++) {
    getcontext(&contexts[t]);
    contexts[t].uc_stack = {&stacks[t << 16], 0, 1 << 16};
    contexts[t].uc_link = &scheduler;
    makecontext(&contexts[t], [] { body(), has_ended[threadIdx.x] = true, progress++; }, 0);
  }
  const auto turn_of = [&](int place) {
    threadIdx.x = blockIdx.x % 2 ? threads - 1 - place : place;
    if (!has_ended[threadIdx.x]) swapcontext(&scheduler, &contexts[threadIdx.x]);
  };
  const auto until_stuck = [](auto round) {
    for (long before = -1; before != progress;) before = progress, round();
  };
  // A warp gets as far ahead of the others as it can.
  until_stuck([&] {
    for (int first = 0; first < threads; first += 32) {
      until_stuck([&] { for (int place = first; place < first + 32; place++) turn_of(place); });
    }
  });
  int stuck = 0;
  for (bool ended : has_ended) stuck += !ended;
  return stuck;
}
