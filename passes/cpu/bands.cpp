// The scores of attention are many times the size of the cache, and each row of them is made and used up on
// its own. So a stack of products, and the kernels that go on with its rows, take one band of rows of one
// matrix at a time. What only they touch shrinks to one band.
#include "ir/program/footprint.hpp"
#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

bool has_batch(const std::vector<Dim>& sizes) { return std::ranges::any_of(sizes, &Dim::depends_on_batch); }

template <class List>
List joined(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The leading axes, along which the kernel's work is independent. Empty for kinds that do not go by bands.
Shape leading_axes(const Kernel& kernel) {
  if (const auto* product = kernel.as<cpu::Product>())
    return joined(product->shape.stack, product->shape.rows);
  if (const auto* rows = kernel.as<cpu::RowMap>()) return rows->along_rows ? rows->shape.kept : Shape{};
  const auto* map = kernel.as<cpu::Map>();
  return map == nullptr || map->in_order || map->transposes
             ? Shape{}
             : Shape(map->shape.kept.begin(), map->shape.kept.end() - 1);
}

void lead_with_band(Kernel& kernel, const Dim& band) {
  if (auto* product = std::get_if<cpu::Product>(&kernel.kind)) {
    product->shape.stack = {};
    product->shape.rows = {band};
  }
  if (auto* rows = std::get_if<cpu::RowMap>(&kernel.kind)) rows->shape.kept = {band};
  if (auto* map = std::get_if<cpu::Map>(&kernel.kind)) map->shape.kept = {band, map->shape.kept.back()};
}

// The axes that a port has after the leading ones. It must not be a product's right operand.
Shape trailing_axes(const Kernel& kernel, PortId port) {
  if (const auto* product = kernel.as<cpu::Product>())
    return port == product->a ? product->shape.depth : product->shape.columns;
  const auto& shape = *kernel.shape<cpu::MapShape>();
  return kernel.is<cpu::RowMap>() ? shape.reduced : Shape{shape.kept.back()};
}

bool is_indexed(const Kernel& kernel, PortId port) {
  const auto indexes = [&](const Element& x) { return x.port == port && x.indices != no_port; };
  return std::ranges::any_of(kernel.body.stores, [&](const auto& store) { return indexes(store.to); }) ||
         std::ranges::any_of(kernel.body.instructions,
                             [&](const auto& x) { return x.source() != nullptr && indexes(*x.source()); });
}

// A kernel that takes one band.
struct BandKernel {
  Kernel kernel;
  // The ports that treat their buffer as a dense list of all the loop's rows, and touch only the band's.
  std::set<PortId> row_by_row{};
};

class Chain {
 public:
  Chain(Program& program, const Target& target, const cpu::ProductShape& first, bool in_tile)
      : program_(program), target_(target), axes_(joined(first.stack, first.rows)), in_tile_(in_tile) {}

  // Adds the kernel, if it starts or goes on with a large intermediate, and needs no other band's results.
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
      is_linked |= (body_.empty() ? writes : written_.contains(id)) && is_large(id);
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

  // `uses` counts the ports of the whole Program on each buffer.
  Statement loop(const std::map<BufferId, int>& uses) {
    BandLoop loop{Shape(axes_.begin(), axes_.end() - 1), axes_.back(), height_};
    Dim private_bytes = 0;
    for (const auto& [id, is_row_by_row] : written_) {
      if (!is_row_by_row || touched_[id] != uses.at(id) || !is_arena(program_.buffers[id].home)) continue;
      shrink(id);
      loop.scratch.push_back({id, private_bytes});
      private_bytes += rounded_up(growing_bound(with_rows(program_.buffers[id].type.bytes(), 1)),
                                  WorkspaceNeeds::alignment);
    }
    program_.memory.per_further_thread = at_least_both(program_.memory.per_further_thread, private_bytes);
    Dim work = 0;
    for_each_kernel(body_, [&](const Kernel& kernel) {
      work += kernel.flops().substituted([](const Symbol& x) { return is_band(Dim(x)) ? 1 : Dim(x); });
    });
    loop.rows_per_thread = 1 + target_.work_per_thread / (growing_bound(work) + 1);
    return {loop, std::move(body_), only_for_};
  }

 private:
  [[nodiscard]] bool is_large(BufferId id) const {
    const Dim bytes = program_.buffers[id].type.bytes();
    return (in_tile_ ? bytes.at(1) : bytes.max()) > target_.bytes_to_band;
  }

  // Each band reads the whole right operand again.
  [[nodiscard]] bool is_cheap_to_reread(const cpu::ProductShape& shape) const {
    const Dim depth = count(shape.depth), columns = count(shape.columns);
    return std::min(depth.max(), columns.max()) <= target_.thin_matrix ||
           (depth * columns * element_bytes(shape.b)).max() <= target_.cache_bytes;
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
    const Shape extents = trailing_axes(kernel, id);
    Dim reach = 1;
    for (std::size_t axis = 0; axis < within.size(); ++axis) {
      if (within[axis].min() < 0) return false;
      reach += (extents[axis] - 1) * within[axis];
    }
    Strides dense = Layout::dense(axes_).strides;
    for (Dim& stride : dense) stride *= width;
    return never_exceeds(reach, width) && along_loop == dense && port.access.layout.offset == 0 &&
           !is_indexed(kernel, id) && count(program_.buffer_of(port).type.shape) == count(axes_) * width;
  }

  [[nodiscard]] std::optional<BandKernel> for_one_band(const Kernel& kernel) const {
    const Shape leading = leading_axes(kernel);
    const auto* product = kernel.as<cpu::Product>();
    if (leading.empty() || count(leading) != count(axes_) ||
        (product != nullptr && !is_cheap_to_reread(product->shape)))
      return std::nullopt;

    BandKernel band{kernel};
    lead_with_band(band.kernel, band_up_to(height_));
    // Kernels have one size that their scope gives, and in a band that is its height, not the batch.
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

  // Each thread of a tile loop needs its own band, so there the buffer keeps one for each row.
  void shrink(BufferId id) {
    Buffer& buffer = program_.buffers[id];
    const Dim width = *exact_quotient(count(buffer.type.shape), count(axes_));
    buffer.type.shape = in_tile_ ? Shape{program_.batch, height_, width} : Shape{height_, width};
    if (!in_tile_) buffer.home = Home::call;
    for_each_kernel(body_, [&](Kernel& kernel) {
      for (Port& port : kernel.ports) {
        if (port.access.buffer != id) continue;
        port.access.step_strides = {};
        port.row_stride = 0;
      }
    });
  }

  Program& program_;
  const Target& target_;
  Shape axes_;  // the loop's stack, and then its rows
  bool in_tile_;
  Index height_ = std::min(target_.band_rows, axes_.back().max());
  Block body_;
  std::vector<BufferId> only_for_;
  std::map<BufferId, int> touched_;   // by how many ports
  std::map<BufferId, bool> written_;  // and whether row by row
};

// Whether it is a stack of matrices, of which at most the first axis is the batch.
bool starts_a_chain(const Statement& statement) {
  const auto* product =
      statement.as<Kernel>() != nullptr ? statement.as<Kernel>()->as<cpu::Product>() : nullptr;
  if (product == nullptr || product->shape.stack.empty() || product->shape.rows.empty()) return false;
  const Shape axes = joined(product->shape.stack, product->shape.rows);
  return count(axes).max() > 0 && (is_batched(axes) || !has_batch(axes));
}

int band_in(Program& program, Block& block, bool in_tile, const std::map<BufferId, int>& uses,
            const Target& target) {
  constexpr std::size_t farthest_reader = 16;  // statements on, which keeps the search linear
  int loops = 0;
  for (std::size_t first = 0; first < block.size(); ++first) {
    if (block[first].as<TileLoop>() != nullptr)
      loops += band_in(program, block[first].body, true, uses, target);
    if (!starts_a_chain(block[first])) continue;
    Chain chain(program, target, *block[first].as<Kernel>()->shape<cpu::ProductShape>(), in_tile);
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
    block[members.back()] = chain.loop(uses);
    for (auto member = members.rbegin() + 1; member != members.rend(); ++member)
      block.erase(block.begin() + static_cast<Index>(*member));
    --first;  // another statement has moved up to here
    ++loops;
  }
  return loops;
}

int make_bands(Program& program, const Target& target) {
  std::map<BufferId, int> uses;
  for (const Function& function : program.functions) {
    for_each_kernel_of(function, [&](const Kernel& kernel) {
      for (const Port& port : kernel.ports) ++uses[port.access.buffer];
    });
  }
  int loops = 0;
  for (Function& function : program.functions) {
    if (function.takes_workspace) loops += band_in(program, function.body, false, uses, target);
  }
  return loops;
}

}  // namespace

extern const Pass tile_matrices{
    "tile-matrices",
    "Runs a stack of products and their readers, as in attention, band by band of each matrix's rows.",
    make_bands};

}  // namespace ingot::passes
