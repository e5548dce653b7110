// Runs the kernels of ../kernels on a CPU, and prints the faults of each trial.
#include <algorithm>
#include <cstdio>
#include <random>
#include <set>

#include "../../dbcsr/tests/kernels/threads.cpp"
#include "../../dbcsr/tests/kernels/memory.cpp"
#include "../../dbcsr/tests/kernels/instructions.cpp"

// In shared memory. No other thread runs meanwhile.
static unsigned atomicAdd(unsigned* at, unsigned value) { return (*at += value) - value; }

#include "../../dbcsr/kernels/smm.cu"
#include "../../dbcsr/kernels/tensor/sums.cu"
#include "../kernels/general.cu"
#include "../kernels/group.cu"

static std::mt19937 draw(1);

static int launch(int blocks, int threads, std::function<void()> kernel) {
  body = kernel;
  int stuck = stray_accesses = 0;
  for (blockIdx.x = 0; int(blockIdx.x) < blocks; blockIdx.x++) stuck += run_block(threads);
  return stuck + stray_accesses;
}

// Each chunk's entries have to come out once, with those of one C block adjacent.
static void try_grouping(const char* name, int size, int width, int c_blocks, int parts) {
  constexpr int length = 65;
  std::vector<int> stack(size * width), grouped(size * width);
  for (int i = 0; i < size * width; i++) stack[i] = i % width == 2 ? 1 + length * (draw() % c_blocks) : i;
  readable.clear();
  allow(readable, stack.data(), stack.size());
  int faults = launch(parts * smm::ceil_div(size, grouping::chunk), grouping::threads,
                      [&] { group_by_c(stack.data(), size, width, length, parts, grouped.data()); });

  for (int first = 0; first < size; first += grouping::chunk) {
    std::multiset<std::vector<int>> sent, found;
    for (int i = first; i < std::min(size, first + grouping::chunk); i++) {
      sent.emplace(&stack[width * i], &stack[width * i] + width);
      found.emplace(&grouped[width * i], &grouped[width * i] + width);
      faults += i > first && grouped[width * i + 2] < grouped[width * (i - 1) + 2];
    }
    faults += sent != found;
  }
  std::printf("%s: %d faults\n", name, faults);
}

// Blocks with a gap behind each.
struct Matrix {
  std::vector<double> elements = std::vector<double>(400000);
  int used = 0;

  int add_block(int length, Ranges& access) {
    const int offset = used;
    used += length + 3;
    std::generate_n(&elements[offset], length, [] { return int(draw() % 19) - 9; });
    allow(access, &elements[offset], length);
    return offset;
  }
};

// Each pair of m and n has two C blocks, and each entry draws its k. The first entry has an infinity.
static void try_general(const char* name, std::vector<int> sides, int width, int size, int per_warp) {
  readable.clear();
  writable.clear();
  Matrix a, b, c;
  struct Block { int m, n, offset; };
  std::vector<Block> blocks;
  for (int copy = 0; copy < 2; copy++)
    for (int m : sides)
      for (int n : sides) blocks.push_back({m, n, c.add_block(m * n, writable)});
  std::vector<double> expected = c.elements;

  std::vector<int> stack;
  Block block;
  int packed;
  for (int entry = 0; entry < size; entry++) {
    if (entry == 0 || draw() % 2) block = blocks[draw() % blocks.size()];
    const int m = block.m, n = block.n, k = sides[draw() % sides.size()];
    const int in_a = a.add_block(m * k, readable), in_b = b.add_block(n * k, readable);
    if (entry == 0) a.elements[in_a] = INFINITY, std::fill_n(&b.elements[in_b], n, 1.0);
    for (int at = 0; at < m * n * k; at++) {
      const int i = at % m, j = at / m % n, l = at / (m * n);
      expected[block.offset + j * m + i] += a.elements[in_a + l * m + i] * b.elements[in_b + l * n + j];
    }
    packed = m | n << 8 | k << 16;
    stack.insert(stack.end(), {in_a + 1, in_b + 1, block.offset + 1});
    if (width == 4) stack.push_back(packed);
  }
  allow(readable, stack.data(), stack.size());

  int faults = launch(smm::ceil_div(size, general::threads / 32 * per_warp), general::threads, [&] {
    multiply_any(stack.data(), size, width, packed, per_warp, a.elements.data(), b.elements.data(), c.elements.data());
  });
  std::printf("%s: %d faults\n", name, faults + (c.elements != expected));
}

int main() {
  try_grouping("grouping 3", 30000, 3, 16000, 8);
  try_grouping("grouping 4", grouping::chunk + 777, 4, 900, 4);
  try_grouping("grouping one block", grouping::chunk, 3, 1, 2);
  try_grouping("grouping one entry", 1, 3, 5, 1);
  try_general("mixed", {1, 5, 16, 17, 33, 80}, 4, 130, 32);
  try_general("uniform", {23}, 3, 45, 3);
}
