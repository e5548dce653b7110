// A small stack that is hard to get right, with its result.
#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

using Kernel = void (*)(const int*, int, const double*, const double*, double*);
using Block = std::vector<double>;

// The stack's first third is sorted, its second goes to and fro among a few C blocks as a binned one does, and the
// rest has no order. One product has a NaN in its A, and another an infinity in its B.
struct Problem {
  // The numbers of its blocks.
  struct Product { int a, b, c; };

  std::vector<Block> a, b, c, expected;
  std::vector<Product> products;

  Problem(int m, int n, int k, int grouping) {
    const int size = std::max(2 * grouping + 1, 27), plain_blocks = 5;
    std::mt19937 random(1);
    const auto blocks = [&](int count, int length) {
      std::vector<Block> all(count, Block(length));
      for (Block& block : all)
        for (double& element : block) element = 0.25 + random() / 4294967296.0;
      return all;
    };
    a = blocks(plain_blocks + 1, m * k);
    b = blocks(plain_blocks + 1, n * k);
    c = expected = blocks(size + 3, m * n);
    a[plain_blocks].back() = NAN;
    b[plain_blocks].back() = INFINITY;

    for (int entry = 0, run = 0; entry < size; entry++, run += random() % 5 == 0) {
      const int third = 3 * entry / size;
      Product product;
      product.a = entry == 7 ? plain_blocks : random() % plain_blocks;
      product.b = entry == 23 ? plain_blocks : random() % plain_blocks;
      product.c = third == 0 ? run : third == 1 ? run + random() % 3 : random() % c.size();
      products.push_back(product);
      for (int at = 0; at < m * n; at++)
        for (int l = 0; l < k; l++) expected[product.c][at] += a[product.a][l * m + at % m] * b[product.b][l * n + at / m];
    }
  }

  // For blocks that lie at these addresses, each above the first of its matrix.
  std::vector<int> stack(const std::vector<double*>& of_a, const std::vector<double*>& of_b, const std::vector<double*>& of_c) const {
    std::vector<int> entries;
    for (const Product& product : products) {
      entries.push_back(of_a[product.a] - of_a[0] + 1);
      entries.push_back(of_b[product.b] - of_b[0] + 1);
      entries.push_back(of_c[product.c] - of_c[0] + 1);
    }
    return entries;
  }

  int wrong_elements(int block, const double* found) const {
    int wrong = 0;
    for (double right : expected[block]) {
      const double own = *found++;
      wrong += !(own == right || std::fabs(own / right - 1) < 1e-12 || (std::isnan(own) && std::isnan(right)));
    }
    return wrong;
  }
};
