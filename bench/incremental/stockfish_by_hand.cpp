#include "stockfish_by_hand.hpp"

#include <algorithm>
#include <cstring>

// NOLINTBEGIN(portability-simd-intrinsics): they are what is measured.
namespace {

using V = __m256i;

V dot(V sum, V x, V weights) {
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
  return _mm256_dpbusd_epi32(sum, x, weights);
#else  // exact, as x is at most 127
  return _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(x, weights), _mm256_set1_epi16(1)));
#endif
}

V load(const void* from) { return _mm256_load_si256(static_cast<const V*>(from)); }
void store(void* to, V x) { _mm256_store_si256(static_cast<V*>(to), x); }
std::int8_t* bytes_of(V& x) { return reinterpret_cast<std::int8_t*>(&x); }

}  // namespace

StockfishByHand::StockfishByHand(const stockfish::Params& params) : params_(params) {
  for (int b = 0; b < 8; ++b) {
    for (int o = 0; o < 16; ++o) {
      for (int k = 0; k < 1024; ++k) {
        const int at = (k & ~31) + (k & 7) + (k & 8) * 2 + (k & 16) / 2;  // the order that packus leaves
        bytes_of(w0_[b][o / 8][at / 4])[o % 8 * 4 + at % 4] = params.w0[(b * 16 + o) * 1024 + k];
      }
    }
    for (int o = 0; o < 32; ++o) {
      for (int k = 0; k < 32; ++k) {
        if (k % 16 != 15)
          bytes_of(w1_[b][o / 8][k / 4])[o % 8 * 4 + k % 4] = params.w1[(b * 32 + o) * 30 + k - k / 16];
      }
    }
  }
}

const V* StockfishByHand::row(std::ptrdiff_t feature) const {
  return reinterpret_cast<const V*>(&params_.ft_w[feature * 1024]);
}
V StockfishByHand::psqt(std::ptrdiff_t feature) const { return load(&params_.psqt_w[feature * 8]); }

void StockfishByHand::refresh(std::span<const std::int32_t> features, Accumulator& to) const {
  std::memcpy(to.sums, params_.ft_b.data(), sizeof to.sums);
  to.psqt = V{};
  for (const std::int32_t feature : features) {
    for (int i = 0; i < 64; ++i) to.sums[i] = _mm256_add_epi16(to.sums[i], row(feature)[i]);
    to.psqt = _mm256_add_epi32(to.psqt, psqt(feature));
  }
}

void StockfishByHand::update(const Accumulator& from, std::int32_t added, std::int32_t removed,
                             Accumulator& to) const {
  const V *plus = row(added), *minus = row(removed);
  for (int i = 0; i < 64; ++i)
    to.sums[i] = _mm256_sub_epi16(_mm256_add_epi16(from.sums[i], plus[i]), minus[i]);
  to.psqt = _mm256_sub_epi32(_mm256_add_epi32(from.psqt, psqt(added)), psqt(removed));
}

std::int32_t StockfishByHand::evaluate(const Accumulator& us, const Accumulator& them,
                                       std::ptrdiff_t bucket) const {
  alignas(V) std::int32_t x[256], y[32];
  const auto clip = [](V v) { return _mm256_min_epi16(_mm256_max_epi16(v, V{}), _mm256_set1_epi16(127)); };
  for (std::ptrdiff_t side = 0; side < 2; ++side) {
    for (std::ptrdiff_t i = 0; i < 32; i += 2) {
      const V* sums = (side == 0 ? us : them).sums + i;
      const auto pair = [&](int j) {
        return _mm256_srli_epi16(_mm256_mullo_epi16(clip(sums[j]), clip(sums[j + 32])), 7);
      };
      store(x + side * 128 + i * 4, _mm256_packus_epi16(pair(0), pair(1)));
    }
  }
  V sums[4] = {load(&params_.b0[bucket * 16]), load(&params_.b0[bucket * 16 + 8]), V{}, V{}};
  for (int k = 0; k < 256; k += 2) {
    for (int j = 0; j < 4; ++j)
      sums[j] = dot(sums[j], _mm256_set1_epi32(x[k + j / 2]), w0_[bucket][j % 2][k + j / 2]);
  }
  for (std::ptrdiff_t j = 0; j < 2; ++j) store(y + 8 * j, _mm256_add_epi32(sums[j], sums[j + 2]));
  const std::int32_t skip = y[15] * 9600 / 8128;

  alignas(V) std::uint8_t hidden[32];
  for (int i = 0; i < 16; ++i) {
    const std::int32_t bounded = std::clamp(y[i], -32767, 32767);
    hidden[i] = std::min(bounded * bounded >> 19, 127);
    hidden[16 + i] = std::clamp(y[i] >> 6, 0, 127);
  }
  std::memcpy(x, hidden, sizeof hidden);
  for (std::ptrdiff_t j = 0; j < 4; ++j) {
    V sum = load(&params_.b1[bucket * 32 + j * 8]);
    for (int k = 0; k < 8; ++k) sum = dot(sum, _mm256_set1_epi32(x[k]), w1_[bucket][j][k]);
    store(y + 8 * j, sum);
  }
  std::int32_t positional = params_.b2[bucket] + skip;
  for (int i = 0; i < 32; ++i) positional += std::clamp(y[i] >> 6, 0, 127) * params_.w2[bucket * 32 + i];
  return (positional + (__v8si(us.psqt)[bucket] - __v8si(them.psqt)[bucket]) / 2) / 16;
}
// NOLINTEND(portability-simd-intrinsics)
