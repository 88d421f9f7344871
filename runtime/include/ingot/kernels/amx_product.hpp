// Products of bytes on the matrix unit. They read the same packed panels as the vector kernel, and give the
// same sums.
#pragma once

#include "ingot/kernels/amx.hpp"
#include "ingot/kernels/blocking.hpp"

#if INGOT_AMX
namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// `Plan` is the DepthPlan of a packed B, and `Rows` are StridedRows.
template <class Shape, class Plan, class Rows>
class AmxProduct {
  using TA = typename Shape::A;
  using TB = typename Shape::B;
  using Columns = ProductPanels<Shape>;
  using Sum = typename Columns::Sum;

  // The most words of a line of depth that divide it evenly.
  static constexpr int words_in_step() {
    int words = amx::rows;
    while (Plan::in_groups().extent[Plan::last].fixed() % words != 0) --words;
    return words;
  }
  static constexpr int words = words_in_step();
  static constexpr auto in_steps() {
    auto loops = Plan::in_groups();
    loops.extent[Plan::last].factor /= words;
    loops.a[Plan::last].factor *= words;
    loops.b[Plan::last].factor *= words;
    return loops;
  }
  static constexpr Index steps = in_steps().volume().fixed();
  static constexpr Index stride = Rows::stride.fixed();

 public:
  // An instruction takes as long for a few words as for sixteen, so with under four, vectors are faster.
  static constexpr bool suits = Plan::group == 4 && !Plan::gathered && words >= 4 && stride > 0 &&
                                Rows::ascend&& Rows::most_rows >= amx::rows && !Columns::varies &&
                                Columns::vectors > 1;

  INGOT_INLINE AmxProduct(const Rows& rows, const TB* b)
      : rows_(rows), b_{b}, last_(address(Shape::Rows::count(rows.sizes) - 1)) {}

  // Short lines would leave most of a register empty, and a small product would not repay setting up.
  [[nodiscard]] INGOT_INLINE bool pays(Range rows) const {
    constexpr Index shortest_line = 6, fewest_terms = Index{1} << 18;
    return last_ - rows_.a >= amx::rows * stride && resolve<Rows::line>(rows_.sizes) >= shortest_line &&
           (rows.end - rows.begin) * Shape::Depth::extent.fixed() * Shape::columns.fixed() >= fewest_terms &&
           amx::is_granted();
  }

  // The matrix unit works beside the vector units. So one block's epilogue runs, a few rows at a time,
  // between the steps of the next block, as does the fetching of the next panel.
  template <class Epilogue>
  INGOT_INLINE void run(Range rows, Range panels, const Epilogue& epilogue) const {
    constexpr Index chunk =
        most(8 * block_rows, 2 * panel_bytes / least(stride, Shape::Depth::extent.fixed()));
    constexpr Index turns = steps * ceil_div(Columns::vectors, 2);
    const amx::Unit<TA, TB, words> unit;
    Sum sums[2][block_rows * Columns::vectors];
    Waiting waiting{.sums = sums[0]};
    for (Index first = rows.begin; first < rows.end; first += chunk) {
      const Index end = least(first + chunk, rows.end);
      const Index lines =
          ceil_div(Plan::B::bytes_per_panel / line_bytes, turns * ceil_div(end - first, block_rows));
      for (Index panel = panels.begin; panel < panels.end; ++panel) {
        Fetching next{reinterpret_cast<std::uintptr_t>(b_[panel]) + Plan::B::bytes_per_panel};
        for (Index row = first; row < end;) {
          const Band upper = band_from({row, end});
          const Band lower = upper.end < end ? band_from({upper.end, end}) : Band{upper.first, 0, end};
          Sum* const own = sums[waiting.sums == sums[0] ? 1 : 0];
          multiply(unit, upper.first, lower.first, panel, own, [&]() INGOT_INLINE_LAMBDA {
            if constexpr (Plan::B::streams()) {
              for (Index i = 0; i < lines; ++i) next.step();
            }
            finish(waiting, ceil_div(block_rows, turns), epilogue);
          });
          finish(waiting, block_rows, epilogue);
          waiting = {own, upper.live | lower.live << amx::rows, row, panel};
          row = lower.end;
        }
      }
    }
    finish(waiting, block_rows, epilogue);
  }

 private:
  static constexpr int block_rows = 2 * amx::rows;

  // What one register reads of A: 16 places at equal distances. Those that are no rows, such as a picture's
  // border, give sums that are dropped.
  struct Band {
    const TA* first;
    std::uint32_t live;  // a bit for each place
    Index end;           // the row after those that it covers
  };

  // Sums that have not yet had their epilogue.
  struct Waiting {
    const Sum* sums;
    std::uint32_t live = 0;
    Index row = 0;
    Index panel = 0;
  };

  [[nodiscard]] INGOT_INLINE const TA* address(Index row) const { return rows_.template block<1>(row, 0)[0]; }

  // Near the end of A, a band starts before its first row, so that it reads nothing beyond the last.
  [[nodiscard]] INGOT_INLINE Band band_from(Range rows) const {
    const std::size_t line = resolve<Rows::line>(rows_.sizes);
    const TA* const start = address(rows.begin);
    Band band{start - most(0, amx::rows - 1 - (last_ - start) / stride) * stride, 0, rows.begin};
    while (band.end < rows.end) {
      const std::size_t distance = address(band.end) - band.first, place = distance / stride;
      if (distance % stride != 0 || place >= amx::rows || band.live >> place != 0) break;
      const Index count = least(least(amx::rows - place, line - band.end % line), rows.end - band.end);
      band.live |= ((1U << count) - 1) << place;
      band.end += count;
    }
    return band;
  }

  template <class Meanwhile>
  INGOT_INLINE void multiply(const amx::Unit<TA, TB, words>& unit, const TA* upper, const TA* lower,
                             Index panel, Sum* sums, const Meanwhile& meanwhile) const {
    const Index vectors =
        ceil_div(Columns::is_whole(panel) ? Columns::width : Columns::last_width, Sum::width);
#pragma GCC unroll 1
    for (Index left = 0; left < vectors; left += 2) {
      const Index right = least(left + 1, vectors - 1);
      unit.clear();
#pragma GCC unroll 1
      for (Index step = 0; step < steps; ++step) {
        const Offsets at = locate<in_steps()>(step, rows_.sizes);
        const TB* const b = b_[panel] + at.b * vectors * Sum::width;
        unit.add(upper + at.a, lower + at.a, stride, b + left * register_bytes, b + right * register_bytes,
                 vectors * register_bytes);
        meanwhile();
      }
      unit.store(sums + left, sums + right, Columns::vectors);
    }
  }

  template <class Epilogue>
  INGOT_INLINE void finish(Waiting& waiting, Index count, const Epilogue& epilogue) const {
    for (; count > 0 && waiting.live != 0; --count, waiting.live &= waiting.live - 1) {
      const Sum* const sums = waiting.sums + __builtin_ctz(waiting.live) * Columns::vectors;
      rows_.each_site(waiting.row++, 1, [&](auto at, int /*row*/) INGOT_INLINE_LAMBDA {
        Columns::finish(at, waiting.panel, sums, epilogue);
      });
    }
  }

  Rows rows_;
  typename Plan::B b_;
  const TA* last_;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
#endif
