// `solve` and `cholesky` beside Eigen's of a fixed size, for one matrix in each call and for a batch.
#include <Eigen/Dense>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "incremental/timing.hpp"
#include "matrices.hpp"

namespace {

constexpr int count = matrices::max_batch;

template <int Size>
struct Problems {
  using Matrix = Eigen::Matrix<double, Size, Size>;
  using Vector = Eigen::Matrix<double, Size, 1>;

  Problems() {
    for (Matrix& each : a) {
      const Matrix root = Matrix::Random();
      each = root * root.transpose() + Matrix::Identity() / 10;
    }
    for (Vector& each : b) each.setRandom();
  }

  std::vector<Matrix> a = std::vector<Matrix>(count), factor = a;
  std::vector<Vector> b = std::vector<Vector>(count), x = b;
};

template <class Matrix>
std::span<double> numbers(Matrix& first, int matrices) {
  return {first.data(), static_cast<std::size_t>(first.size() * matrices)};
}

// `own(first, count)` and `peer(index)` must leave the same in `results`.
template <class Results, class Own, class Peer>
void race(const char* what, int size, Results& results, const Own& own, const Peer& peer) {
  Fastest single, batched, eigen;
  Results found;
  for (int round = 0; round < 500; ++round) {
    single.run([&] {
      for (int i = 0; i < count; ++i) own(i, 1);
    });
    batched.run([&] { own(0, count); });
    found = results;
    eigen.run([&] {
      for (int i = 0; i < count; ++i) peer(i);
    });
    for (int i = 0; i < count; ++i) {
      if (!found[i].isApprox(results[i], 1e-9)) std::abort();
    }
  }
  std::printf("| `%s`, %d × %d | %.0f | %.0f | %.0f |\n", what, size, size, single.seconds / count * 1e9,
              batched.seconds / count * 1e9, eigen.seconds / count * 1e9);
}

// Eigen's matrices lie column by column, which for symmetric ones is the same, and makes a lower triangle an
// upper.
template <int Size, class Solving, class Factoring>
void race_both(const auto& solve, const auto& cholesky) {
  Problems<Size> p;
  const auto solving = std::make_unique<Solving>(ingot::WorkspaceOptions{.caller_flushes_denormals = true});
  const auto factoring =
      std::make_unique<Factoring>(ingot::WorkspaceOptions{.caller_flushes_denormals = true});
  race(
      "solve", Size, p.x,
      [&](int i, int n) {
        solve(numbers(p.a[i], n), numbers(p.b[i], n), numbers(p.x[i], n), *solving).or_exit();
      },
      [&](int i) { p.x[i] = p.a[i].partialPivLu().solve(p.b[i]); });
  race(
      "cholesky", Size, p.factor,
      [&](int i, int n) { cholesky(numbers(p.a[i], n), numbers(p.factor[i], n), *factoring).or_exit(); },
      [&](int i) { p.factor[i] = p.a[i].llt().matrixU(); });
}

}  // namespace

#define RACE(size)                                                                        \
  race_both<size, matrices::solve##size::Workspace, matrices::cholesky##size::Workspace>( \
      [&](auto a, auto b, auto x, auto& room) {                                           \
        return matrices::solve##size::infer(prepared, {a, b}, {x}, room);                 \
      },                                                                                  \
      [&](auto a, auto l, auto& room) { return matrices::cholesky##size::infer(prepared, {a}, {l}, room); })

int main() {
  matrices::Prepared prepared;
  matrices::prepare({}, prepared).or_exit();
  std::puts("| Best times for a matrix, ns | Ingot, one by one | In a batch | Eigen |\n|---|--:|--:|--:|");
  RACE(3);
  RACE(6);
  RACE(12);
}
