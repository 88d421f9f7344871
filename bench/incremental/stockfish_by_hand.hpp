// Stockfish 15.1's net in plain AVX2 intrinsics, with VNNI where the CPU has it, and with no checks.
#pragma once

#include <immintrin.h>

#include <span>

#include "stockfish.hpp"

class StockfishByHand {
 public:
  struct Accumulator {
    __m256i sums[64], psqt;
  };

  explicit StockfishByHand(const stockfish::Params& params);

  void refresh(std::span<const std::int32_t> features, Accumulator& to) const;
  void update(const Accumulator& from, std::int32_t added, std::int32_t removed, Accumulator& to) const;
  [[nodiscard]] std::int32_t evaluate(const Accumulator& us, const Accumulator& them,
                                      std::ptrdiff_t bucket) const;

 private:
  [[nodiscard]] const __m256i* row(std::ptrdiff_t feature) const;
  [[nodiscard]] __m256i psqt(std::ptrdiff_t feature) const;

  const stockfish::Params& params_;
  __m256i w0_[8][2][256]{}, w1_[8][4][8]{};  // by bucket, by 8 outputs and by 4 inputs
};
