// Stands in for kernels/tensor/instructions.cu.
#include <cmath>
#include <deque>

namespace tensor {

static void multiply_tile(double (&c)[2], double a, double b) {
  struct Fragment { double a, b; };
  const std::array<Fragment, 32>& of_lane = of_each_lane(Fragment{a, b});
  const int row = threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
  for (int half = 0; half < 2; half++)
    for (int l = 0; l < 4; l++) c[half] += of_lane[4 * row + l].a * of_lane[4 * (column + half) + l].b;
}

template <int> static void multiply_pair(double (&c0)[2], double (&c1)[2], double a0, double a1, double b) {
  multiply_tile(c0, a0, b);
  multiply_tile(c1, a1, b);
}

template <class T> static T* pinned(T* pointer) { return pointer; }
static int fresh_lane() { return threadIdx.x % 32; }
static double load_global(const double* from) { return __ldg(from); }
static void add_global(double* to, double value) { atomicAdd(to, value); }

// A copy spoils its target as soon as it starts, and arrives only when it is waited for.
struct Copy { double* to; double value; };
static struct { std::vector<Copy> open; std::deque<std::vector<Copy>> closed; } batches[1024];

using SharedAddress = uintptr_t;
static SharedAddress shared_address(double* pointer) { return uintptr_t(pointer); }

template <int doubles> static void start_copy(SharedAddress address, const double* from) {
  double* const to = reinterpret_cast<double*>(address);
  stray_accesses += (address | uintptr_t(from)) % (8 * doubles) != 0;
  for (int i = 0; i < doubles; i++) {
    batches[threadIdx.x].open.push_back({to + i, __ldg(from + i)});
    to[i] = NAN;
  }
}

static void close_batch() {
  auto& own = batches[threadIdx.x];
  own.closed.push_back(std::move(own.open));
  own.open.clear();
}

template <int latest> static void await_batches() {
  for (auto& closed = batches[threadIdx.x].closed; closed.size() > latest; closed.pop_front())
    for (const Copy& copy : closed.front()) *copy.to = copy.value;
}

}  // namespace tensor
