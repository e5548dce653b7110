// Just enough of CUDA to run the kernels on a CPU. A block's threads are coroutines that take
// turns from barrier to barrier, in an order that reverses from block to block, so a missing
// barrier gives a wrong result. The test that includes this adds the calls to `run`.
#include <ucontext.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <vector>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx;
static ucontext_t scheduler;
static std::vector<ucontext_t> contexts;
static std::function<void()> body;
static int running;

template <class T> T __ldg(const T* at) { return *at; }
static void atomicAdd(double* at, double value) { *at += value; }
static void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }

#include "../kernels/smm.cu"

static void run_block(int threads) {
  static std::vector<char> stacks(1024 << 16);
  contexts.assign(threads, {});
  for (int t = 0; t < threads; t++) {
    getcontext(&contexts[t]);
    contexts[t].uc_stack = {&stacks[t << 16], 0, 1 << 16};
    contexts[t].uc_link = &scheduler;
    makecontext(&contexts[t], [] { body(), running--; }, 0);
  }
  for (running = threads; running == threads;) {
    for (int t = 0; t < threads; t++) {
      threadIdx.x = blockIdx.x % 2 ? threads - 1 - t : t;
      swapcontext(&scheduler, &contexts[threadIdx.x]);
    }
  }
}

// Prints the name, and how many elements of C and its guard zones are wrong.
static void run(const char* name, void (*kernel)(const int*, int, const double*, const double*, double*), int m, int n, int k,
                int threads, int grouping) {
  const int size = 2 * grouping + 1, blocks = 5, guard = m * n;
  std::mt19937 random(1);
  std::vector<double> a(blocks * m * k), b(blocks * n * k), c(size * m * n + 2 * guard);
  for (auto* matrix : {&a, &b, &c})
    for (double& x : *matrix) x = 0.25 + random() / 4294967296.0;
  std::vector<double> expected = c;
  std::vector<int> stack;
  for (int entry = 0, run = 0; entry < size; entry++, run += random() % 3 == 0) {
    const int from_a = random() % blocks * m * k, from_b = random() % blocks * n * k;
    stack.insert(stack.end(), {from_a + 1, from_b + 1, run * m * n + 1});
    for (int at = 0; at < m * n; at++)
      for (int l = 0; l < k; l++) expected[guard + run * m * n + at] += a[from_a + l * m + at % m] * b[from_b + l * n + at / m];
  }
  body = [&] { kernel(stack.data(), size, a.data(), b.data(), c.data() + guard); };
  int wrong = 0;
  for (blockIdx.x = 0; int(blockIdx.x) * grouping < size; blockIdx.x++) run_block(threads), wrong += running;
  for (size_t i = 0; i < c.size(); i++) wrong += !(std::fabs(c[i] / expected[i] - 1) < 1e-12);
  std::printf("%s %d\n", name, wrong);
}
