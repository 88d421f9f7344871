// One call of a generated function: its checks, its share of the workspace and its outcome.
#pragma once

#include "ingot/generated.hpp"
#include "ingot/kernels/scope.hpp"
#include "ingot/kernels/view.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// Memory of the caller's that a call touches.
struct Operand {
  static constexpr Index any_rows = 0;
  static constexpr Index misfit = -1;

  // Whether its size fits the batch, which it tells if no other has.
  INGOT_INLINE bool agrees_on(Index& batch_rows) const {
    if (batch_rows == any_rows) batch_rows = rows;
    return rows != misfit && (rows == any_rows || rows == batch_rows);
  }

  // Whether writing it would change the other. Of two that are written, only the later one is asked.
  [[nodiscard]] INGOT_INLINE bool spoils(const Operand& other, bool is_later) const {
    if (!written || bytes == 0 || (other.written && !is_later)) return false;
    // One comparison tells nearly all pairs apart, as a difference below 0 wraps to a large one.
    const std::uintptr_t last = reinterpret_cast<std::uintptr_t>(data) + bytes - 1;
    if (last - reinterpret_cast<std::uintptr_t>(other.data) >= bytes - 1 + other.bytes) [[likely]] {
      return false;
    }
    const bool replaces = is_written_last && !other.written && data == other.data && bytes == other.bytes;
    return other.bytes != 0 && !replaces;
  }

  const void* data;
  std::size_t bytes;
  bool written;
  Index rows;  // the batch that its size implies
  const char* complaint;
  bool is_written_last = false;  // after all inputs are read, so it may be the very buffer of one
};

// `Elements` may be `batch * k`.
template <auto Elements, class T>
INGOT_INLINE Operand input(std::span<T> span, const char* complaint) {
  constexpr Size wanted = Elements;
  const auto size = static_cast<Index>(span.size());
  Index rows = size == wanted.factor ? Operand::any_rows : Operand::misfit;
  if constexpr (wanted.varies())
    rows = size > 0 && size % wanted.factor == 0 ? size / wanted.factor : Operand::misfit;
  return {span.data(), span.size_bytes(), !std::is_const_v<T>, rows, complaint};
}

// The same for a span that may be left empty.
template <auto Elements, class T>
INGOT_INLINE Operand optional(std::span<T> span, const char* complaint) {
  Operand operand = input<Elements>(span, complaint);
  if (span.empty()) operand.rows = Operand::any_rows;
  return operand;
}

// The overloads with `elements` are for a call that has found its sizes already.
template <class T>
INGOT_INLINE Operand input(std::span<T> span, Index elements, const char* complaint) {
  return {span.data(), span.size_bytes(), !std::is_const_v<T>,
          std::ssize(span) == elements ? Operand::any_rows : Operand::misfit, complaint};
}

template <class T>
INGOT_INLINE Operand optional(std::span<T> span, Index elements, const char* complaint) {
  return input(span, span.empty() ? 0 : elements, complaint);
}

template <class T>
INGOT_INLINE Operand late_output(std::span<T> span, Index elements, const char* complaint) {
  Operand operand = optional(span, elements, complaint);
  operand.is_written_last = true;
  return operand;
}

template <class T>
INGOT_INLINE Operand whole(T& object) {
  return {&object, sizeof object, !std::is_const_v<T>, Operand::any_rows, nullptr};
}

class Call : public Scope {
 public:
  // Any call may overwrite what an earlier `forward` left in the workspace, so `backward` can no longer
  // follow.
  INGOT_INLINE Call(WorkspaceState& workspace, WorkspaceNeeds needs = {})
      : Scope{1, 0, workspace.threads, &faults_},
        workspace_(workspace),
        needs_(needs),
        forward_batch_(std::exchange(workspace.forward_batch, 0)) {}

  // Checks everything before anything is written, and finds the batch. A small net's whole inference may take
  // only some dozen nanoseconds, so these loops are unrolled.
  template <std::size_t N>
  INGOT_INLINE Status begin_inference(const Operand (&operands)[N], Index known_rows = Operand::any_rows) {
    if (const Status status = serves(Serves::infer); !status) return status;
#pragma GCC unroll 8
    for (const Operand& operand : operands) {
      if (!operand.agrees_on(known_rows)) return Status::failure(operand.complaint);
    }
    if (const Status status = take_batch(known_rows); !status) return status;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < N; ++i) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < N; ++j) {
        if (operands[i].spoils(operands[j], j < i)) return overlap;
      }
    }
    return {};
  }

  // The same, compiled once for all functions of training.
  [[gnu::noinline]] Status begin(Serves function, std::span<const Operand> operands,
                                 Index known_rows = Operand::any_rows) {
    if (const Status status = serves(function); !status) return status;
    for (const Operand& operand : operands) {
      if (!operand.agrees_on(known_rows)) return Status::failure(operand.complaint);
    }
    if (const Status status = take_batch(known_rows); !status) return status;
    for (const Operand& a : operands) {
      for (const Operand& b : operands) {
        if (a.spoils(b, &b < &a)) return overlap;
      }
    }
    return {};
  }

  // For a graph with dims, before `begin`. The table must outlive the call's kernels.
  INGOT_INLINE void set_sizes(const Index* size_table, WorkspaceNeeds needs) {
    table = size_table;
    needs_ = needs;
  }

  INGOT_INLINE Status follows_forward() const {
    return forward_batch_ == 0
               ? Status::failure("backward must directly follow a successful forward on its workspace")
               : Status{};
  }

  INGOT_INLINE Status begin_backward(std::span<const Operand> operands) {
    if (const Status status = follows_forward(); !status) return status;
    return begin(Serves::forward_and_backward, operands, forward_batch_);
  }

  [[nodiscard]] INGOT_INLINE FlushDenormals flush_denormals() const {
    if (workspace_.caller_flushes_denormals) return FlushDenormals::already();
    return {};
  }

  INGOT_INLINE void await_backward(std::uint64_t seed = 0) {
    workspace_.forward_batch = batch_;
    workspace_.forward_seed = seed;
  }

  [[nodiscard]] INGOT_INLINE std::uint64_t forward_seed() const { return workspace_.forward_seed; }

  template <class T>
  [[nodiscard]] INGOT_INLINE T* buffer(Index offset, Index per_row = 0) const {
    return reinterpret_cast<T*>(workspace_.memory + (offset + per_row * rows));
  }

  [[nodiscard]] INGOT_INLINE std::byte* tile_memory(int thread) const {
    return buffer<std::byte>(needs_.shared_bytes(rows) + thread * needs_.tile_bytes(rows));
  }

  [[nodiscard]] INGOT_INLINE Index most_tile_rows() const {
    return needs_.tile_per_row == 0 ? rows : needs_.tile_most / needs_.tile_per_row;
  }

  // Each thread but the first has memory of its own, for its share of sums and bands.
  [[nodiscard]] INGOT_INLINE std::byte* private_memory(int thread) const {
    return tile_memory(threads.count) + (thread - 1) * needs_.per_further_thread;
  }

 private:
  static constexpr Status overlap = Status::failure("an output overlaps an input or another output");

  INGOT_INLINE Status serves(Serves function) const {
    if (workspace_.memory == nullptr)
      return Status::failure("the workspace has less memory than Workspace::bytes");
    if (includes(workspace_.serves, function)) return {};
    return Status::failure("the workspace was not made to serve this function");
  }

  INGOT_INLINE Status take_batch(Index known_rows) {
    batch_ = known_rows == Operand::any_rows ? 1 : known_rows;
    rows = needs_.rows == unset ? batch_ : needs_.rows;
    if (batch_ <= workspace_.batch) return {};
    return Status::failure("the batch is larger than max_batch, or than the workspace was made for");
  }

  TypeBarrier barrier_;  // the calls before and after may keep other types in the workspace
  Faults faults_;
  WorkspaceState& workspace_;
  WorkspaceNeeds needs_;
  Index forward_batch_;
  Index batch_ = 1;  // the caller's, which `rows` is unless another axis stands in for it
};

// A buffer in a Prepared.
template <class T, class Snapshot>
INGOT_INLINE auto* snapshot_buffer(Snapshot& prepared, Index offset) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Snapshot>, const T, T>*>(prepared.bytes.data() +
                                                                                      offset);
}

// The parts of complex numbers, in pairs.
template <class Complex>
INGOT_INLINE auto* parts(Complex* numbers) {
  using Part = typename Complex::value_type;
  return reinterpret_cast<std::conditional_t<std::is_const_v<Complex>, const Part, Part>*>(numbers);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
