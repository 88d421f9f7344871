// A wide layer on many tokens, or scores that attention's kernel cannot take, are many times the size of the
// cache, yet each row is made and used up on its own. So a product (or a stack of products), and the kernels
// that go on with its rows, run on one band of rows of one matrix at a time. A buffer that only those kernels
// touch shrinks to one band.
#include "ir/program/footprint.hpp"
#include "passes/cpu/banding.hpp"

namespace ingot::passes {
namespace {

// A kernel that takes one band.
struct BandKernel {
  Kernel kernel;
  // The ports that treat their buffer as a dense list of all the loop's rows, and touch only the band's.
  std::set<PortId> row_by_row{};
};

class Chain {
 public:
  Chain(const Banding& banding, const cpu::ProductShape& first)
      : banding_(banding), axes_(joined(first.stack, first.rows)) {
    if (first.stack.empty() && !is_batched(axes_)) axes_ = {count(axes_)};
    height_ = std::min(target_.band_rows, axes_.back().max());
  }

  // Adds the statement to the chain, and tells whether it did. The first kernel must write a large
  // intermediate, each later one must read such a result, and none may need another band's results.
  bool take(const Statement& statement) {
    const auto* kernel = statement.as<Kernel>();
    if (kernel == nullptr || (!body_.empty() && statement.only_for != only_for_)) return false;
    const std::optional<BandKernel> band = for_one_band(*kernel);
    if (!band) return false;
    const Footprint own(statement);
    bool is_linked = false;
    for (PortId i = 0; i < std::ssize(kernel->ports); ++i) {
      const BufferId id = kernel->ports[i].access.buffer;
      const bool writes = kernel->ports[i].use != Port::reads;
      if (writes && (touched_.contains(id) || own.read.contains(id))) return false;
      if (written_.contains(id) && !(written_[id] && band->row_by_row.contains(i))) return false;
      is_linked |= (body_.empty() ? writes : written_.contains(id)) && banding_.is_large(id);
    }
    if (!is_linked) return false;

    for (PortId i = 0; i < std::ssize(kernel->ports); ++i) {
      const BufferId id = kernel->ports[i].access.buffer;
      ++touched_[id];
      if (kernel->ports[i].use != Port::reads)
        written_[id] = touched_[id] == 1 && band->row_by_row.contains(i);
    }
    only_for_ = statement.only_for;
    body_.push_back({band->kernel});
    return true;
  }

  // Whether a statement that comes after these kernels may as well run before them.
  [[nodiscard]] bool lets_pass(const Statement& statement) const {
    const Footprint other(statement);
    return std::ranges::none_of(other.all(), [&](BufferId id) {
      return written_.contains(id) ||
             (touched_.contains(id) && (other.written.contains(id) || other.added.contains(id)));
    });
  }

  Statement loop() {
    PrivateCopies scratch;
    for (const auto& [id, is_row_by_row] : written_) {
      if (!is_row_by_row || touched_[id] != banding_.uses.at(id) || !is_arena(program_.buffers[id].home))
        continue;
      shrink(id);
      scratch.add(program_, id);
    }
    Dim work = 0;
    for_each_kernel(body_, [&](const Kernel& kernel) { work += work_per_band_row(kernel); });
    const BandLoop loop{Shape(axes_.begin(), axes_.end() - 1), axes_.back(), height_,
                        banding_.rows_per_thread(work), scratch.copies};
    return {loop, std::move(body_), only_for_};
  }

 private:
  // Each band reads the whole right operand again. The weights of a chain must stay in the cache together,
  // while a matrix of a stack may be larger if it is thin, as its bands then are too.
  [[nodiscard]] bool is_cheap_to_reread(const cpu::ProductShape& shape) const {
    const bool is_thin =
        std::min(count(shape.depth).max(), count(shape.columns).max()) <= target_.thin_matrix;
    if (!shape.stack.empty()) return is_thin || bytes_of_right(shape) <= target_.cache_bytes;
    Index weights = bytes_of_right(shape);
    for_each_kernel(body_, [&](const Kernel& kernel) {
      if (const auto* product = kernel.as<cpu::Product>()) weights += bytes_of_right(product->shape);
    });
    return weights <= target_.cache_bytes;
  }

  static Index bytes_of_right(const cpu::ProductShape& shape) {
    return (count(shape.depth) * count(shape.columns) * element_bytes(shape.b)).max();
  }

  // The port's strides along all the kernel's leading axes, and along its others.
  [[nodiscard]] std::pair<Strides, Strides> strides_of(const Kernel& kernel, PortId id) const {
    const Port& port = kernel.ports[id];
    const auto* product = kernel.as<cpu::Product>();
    const Shape leading = leading_axes(kernel);
    Strides strides = port.access.layout.strides;
    if (port.kind == Port::packed) {
      strides = Layout::dense(product->shape.stack).strides;
      for (Dim& stride : strides) stride *= program_.buffer_of(port).type.shape.back();
    }
    if (product != nullptr && id == product->b)
      strides.insert(strides.begin() + std::ssize(product->shape.stack), product->shape.rows.size(), 0);
    const auto middle = strides.begin() + std::ssize(leading);
    return {Strides(strides.begin(), middle), Strides(middle, strides.end())};
  }

  [[nodiscard]] bool goes_row_by_row(const Kernel& kernel, PortId id, const Strides& along_loop,
                                     const Strides& within) const {
    const Port& port = kernel.ports[id];
    const Dim& width = along_loop.back();
    const std::optional<Dim> reach = reach_of(kernel, id, within);
    Strides dense = Layout::dense(axes_).strides;
    for (Dim& stride : dense) stride *= width;
    return reach && never_exceeds(*reach, width) && along_loop == dense && port.access.layout.offset == 0 &&
           count(program_.buffer_of(port).type.shape) == count(axes_) * width;
  }

  [[nodiscard]] std::optional<BandKernel> for_one_band(const Kernel& kernel) const {
    const Shape leading = leading_axes(kernel);
    const auto* product = kernel.as<cpu::Product>();
    if (leading.empty() || count(leading) != count(axes_) ||
        (product != nullptr && !is_cheap_to_reread(product->shape)))
      return std::nullopt;

    BandKernel band{kernel};
    lead_with(band.kernel, {band_up_to(height_)});
    // A kernel's scope gives it one varying size. In a band that is the band's height, so the batch must not
    // occur.
    if (std::ranges::any_of(band.kernel.axis_groups(), has_batch)) return std::nullopt;
    for (PortId id = 0; id < std::ssize(kernel.ports); ++id) {
      const auto [along_kernel, within] = strides_of(kernel, id);
      const std::optional<Layout> along_loop = Layout{0, along_kernel}.reshaped(leading, axes_);
      const bool is_right_operand = product != nullptr && id == product->b;
      Port& port = band.kernel.ports[id];
      if (!along_loop || has_batch(along_loop->strides) || has_batch(within) || port.use == Port::adds ||
          (is_right_operand && along_loop->strides.back() != 0))
        return std::nullopt;
      if (!is_right_operand && goes_row_by_row(kernel, id, along_loop->strides, within))
        band.row_by_row.insert(id);
      port.access.layout.strides = is_right_operand ? within : joined({along_loop->strides.back()}, within);
      port.access.step_strides = along_loop->strides;
      port.access.step_strides.back() *= height_;
    }
    return band;
  }

  void shrink(BufferId id) {
    banding_.shrink(id, {height_, *exact_quotient(count(program_.buffers[id].type.shape), count(axes_))});
    for_each_kernel(body_, [&](Kernel& kernel) {
      for (Port& port : kernel.ports) {
        if (port.access.buffer != id) continue;
        port.access.step_strides = {};
        port.row_stride = 0;
      }
    });
  }

  const Banding& banding_;
  Program& program_ = banding_.program;
  const Target& target_ = banding_.target;
  Shape axes_;  // the loop's stack, and then its rows
  Index height_;
  Block body_;
  std::vector<BufferId> only_for_;
  std::map<BufferId, int> touched_;   // how many of the chain's ports use each buffer
  std::map<BufferId, bool> written_;  // the buffers that the chain writes, and whether row by row
};

// Whether the statement is a product in which at most the first axis is the batch. Tiles have cut that axis
// already.
bool starts_a_chain(const Statement& statement) {
  const auto* product =
      statement.as<Kernel>() != nullptr ? statement.as<Kernel>()->as<cpu::Product>() : nullptr;
  if (product == nullptr || product->shape.rows.empty()) return false;
  const Shape axes = joined(product->shape.stack, product->shape.rows);
  return count(axes).max() > 0 && ((is_batched(axes) && axes.size() > 1) || !has_batch(axes));
}

int gather_bands(const Banding& banding, Block& block) {
  constexpr std::size_t farthest_reader = 16;  // in statements; it keeps the search linear
  int loops = 0;
  for (std::size_t first = 0; first < block.size(); ++first) {
    if (!starts_a_chain(block[first])) continue;
    Chain chain(banding, *block[first].as<Kernel>()->shape<cpu::ProductShape>());
    if (!chain.take(block[first])) continue;

    std::vector<std::size_t> members{first};
    for (std::size_t next = first + 1; next < block.size() && next <= members.back() + farthest_reader;
         ++next) {
      if (chain.take(block[next])) {
        members.push_back(next);
      } else if (!chain.lets_pass(block[next])) {
        break;
      }
    }
    if (members.size() == 1) continue;
    // The loop takes the last member's place, and so follows what stood between them.
    block[members.back()] = chain.loop();
    for (auto member = members.rbegin() + 1; member != members.rend(); ++member)
      block.erase(block.begin() + static_cast<Index>(*member));
    --first;  // another statement has moved up to here
    ++loops;
  }
  return loops;
}

int make_bands(Program& program, const Target& target) { return band_blocks(program, target, gather_bands); }

}  // namespace

extern const Pass tile_matrices{
    "tile-matrices",
    "Runs products with large results, and their readers, band by band of each matrix's rows.", make_bands};

}  // namespace ingot::passes
