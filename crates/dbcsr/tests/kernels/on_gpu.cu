// Runs the built-in kernels on a GPU, for compute-sanitizer. The test that includes this adds the calls to `run`.
#include <cstdio>
#include <cstdlib>

#include "problem.cpp"

#include "../../kernels/smm.cu"
#include "../../kernels/tensor/instructions.cu"
#include "../../kernels/tensor/sums.cu"
#include "../../kernels/tensor/groups.cu"
#include "../../kernels/tensor/fragments.cu"
#include "../../kernels/tensor/slabs.cu"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

// Each block ends an allocation of its own, so the sanitizer sees an access behind any of them. Every other block
// also starts its allocation, and the rest lie one element in, at an odd offset.
struct Matrix {
  std::vector<double*> allocations, starts;

  explicit Matrix(const std::vector<Block>& blocks) {
    const size_t bytes = blocks[0].size() * sizeof(double);
    std::vector<std::pair<double*, int>> places(blocks.size());
    for (size_t i = 0; i < places.size(); i++) {
      places[i].second = i % 2;
      check(cudaMalloc(&places[i].first, bytes + places[i].second * sizeof(double)));
    }
    std::sort(places.begin(), places.end());
    for (const auto& [allocation, skipped] : places) {
      check(cudaMemcpy(allocation + skipped, blocks[starts.size()].data(), bytes, cudaMemcpyDefault));
      allocations.push_back(allocation);
      starts.push_back(allocation + skipped);
    }
  }
  ~Matrix() {
    for (double* allocation : allocations) check(cudaFree(allocation));
  }
};

// Prints the name, and the count of wrong elements.
static void run(const char* name, Kernel kernel, int m, int n, int k, int threads, int grouping) {
  const Problem problem(m, n, k, grouping);
  const int size = problem.products.size();
  const Matrix a(problem.a), b(problem.b), c(problem.c);
  const std::vector<int> entries = problem.stack(a.starts, b.starts, c.starts);
  int* stack;
  check(cudaMalloc(&stack, entries.size() * sizeof(int)));
  check(cudaMemcpy(stack, entries.data(), entries.size() * sizeof(int), cudaMemcpyDefault));

  kernel<<<(size + grouping - 1) / grouping, threads>>>(stack, size, a.starts[0], b.starts[0], c.starts[0]);
  check(cudaGetLastError());
  int wrong = 0;
  Block found(m * n);
  for (size_t block = 0; block < c.starts.size(); block++) {
    check(cudaMemcpy(found.data(), c.starts[block], found.size() * sizeof(double), cudaMemcpyDefault));
    wrong += problem.wrong_elements(block, found.data());
  }
  check(cudaFree(stack));
  std::printf("%s %d\n", name, wrong);
}
