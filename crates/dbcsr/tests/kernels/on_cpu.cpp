// Runs the built-in kernels on a CPU. The test that includes this adds the calls to `run`.
#include <cstdio>

#include "problem.cpp"
#include "threads.cpp"
#include "memory.cpp"
#include "instructions.cpp"

#include "../../kernels/smm.cu"
#include "../../kernels/tensor/sums.cu"
#include "../../kernels/tensor/groups.cu"
#include "../../kernels/tensor/fragments.cu"
#include "../../kernels/tensor/slabs.cu"

// Blocks with a gap behind each, and at both odd and even offsets.
struct Matrix {
  std::vector<double> elements;
  std::vector<double*> starts;

  Matrix(const std::vector<Block>& blocks, Ranges& access) {
    const int length = blocks[0].size(), pitch = 2 * length + 1;
    elements.resize(blocks.size() * pitch);
    for (const Block& block : blocks) {
      starts.push_back(&elements[starts.size() * pitch]);
      std::copy(block.begin(), block.end(), starts.back());
      allow(access, starts.back(), length);
    }
  }
};

// Prints the name, and the count of wrong elements, stray accesses and stuck threads.
static void run(const char* name, Kernel kernel, int m, int n, int k, int threads, int grouping) {
  const Problem problem(m, n, k, grouping);
  const int size = problem.products.size();
  readable.clear();
  writable.clear();
  const Matrix a(problem.a, readable), b(problem.b, readable), c(problem.c, writable);
  const std::vector<int> stack = problem.stack(a.starts, b.starts, c.starts);
  allow(readable, stack.data(), stack.size());

  body = [&] { kernel(stack.data(), size, a.starts[0], b.starts[0], c.starts[0]); };
  int wrong = stray_accesses = 0;
  for (blockIdx.x = 0; int(blockIdx.x) * grouping < size; blockIdx.x++) wrong += run_block(threads);
  for (size_t block = 0; block < c.starts.size(); block++) wrong += problem.wrong_elements(block, c.starts[block]);
  std::printf("%s %d\n", name, wrong + stray_accesses);
}
