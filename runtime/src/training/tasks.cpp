#include "training/tasks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace ingot::training {
namespace {

constexpr std::size_t chunk_bytes = 16 * 1024, table_chunk_bytes = 64 * 1024, most_rows = 64;

std::size_t element_bytes(const Chunk& chunk) { return chunk.is_double ? sizeof(double) : sizeof(float); }

Chunk part_of(Chunk chunk, std::size_t first, std::size_t count) {
  const std::size_t offset = first * element_bytes(chunk);
  chunk.count = count;
  chunk.grads += offset;
  for (std::byte** own : {&chunk.weights, &chunk.first_moment, &chunk.second_moment, &chunk.slow_weights}) {
    if (*own != nullptr) *own += offset;
  }
  return chunk;
}

}  // namespace

void Task::cut(std::size_t index, const Parameter& parameter, const Chunk& whole, std::vector<Task>& tasks) {
  if (whole.count == 0) return;
  const bool is_table = parameter.is_sparse || parameter.marks != nullptr;
  const std::size_t row =
      is_table ? whole.count / parameter.info->rows() : chunk_bytes / element_bytes(whole);
  const std::size_t together =
      is_table ? std::clamp<std::size_t>(table_chunk_bytes / (row * element_bytes(whole)), 1, most_rows) : 1;
  for (std::size_t first = 0; first * row < whole.count; first += together) {
    Task& task = tasks.emplace_back();
    const std::size_t rest = whole.count - first * row;
    task.parameter = index;
    task.first_row_ = part_of(whole, first * row, std::min(row, rest));
    task.rows_ = std::clamp<std::size_t>(rest / row, 1, together);
    task.is_sparse_ = parameter.is_sparse;
    task.is_lent_ = parameter.marks;
    constexpr std::size_t before_first_row = 2;  // the byte that says if it is lent, and the mark of index -1
    if (parameter.marks != nullptr) task.marks_ = parameter.marks + before_first_row + first;
  }
}

Chunk Task::rows(std::size_t first, std::size_t count) const {
  return part_of(first_row_, first * first_row_.count, count * first_row_.count);
}

void Task::measure(const Loops& loops) {
  const bool trusts_marks = marks_ != nullptr && *is_lent_ == std::byte{0};
  grad_norm = 0;
  has_gradient_ = 0;
  for (std::size_t row = 0; row < rows_; ++row) {
    if (trusts_marks && marks_[row] == std::byte{0}) continue;
    const double norm = loops.grad_norm(rows(row, 1));
    if (norm == 0) continue;
    grad_norm = std::hypot(grad_norm, norm);
    has_gradient_ |= std::uint64_t{1} << row;
  }
}

void Task::apply(const Loops& loops, const Update& update) const {
  if (!is_sparse_) return loops.apply(update, rows(0, rows_));
  for (std::size_t row = 0; row < rows_ && has_gradient_ >> row != 0;) {
    row += std::countr_zero(has_gradient_ >> row);
    const std::size_t run = std::countr_one(has_gradient_ >> row);
    loops.apply(update, rows(row, run));
    row += run;
  }
}

void Task::start_slow_weights() const {
  const Chunk all = rows(0, rows_);
  if (all.slow_weights != nullptr) std::memcpy(all.slow_weights, all.weights, all.count * element_bytes(all));
}

}  // namespace ingot::training
