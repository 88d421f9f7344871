// Tiles are cut along the batch. In a graph without a batch, the inputs' first axis can play that part. The
// axis gets the batch's name in each tensor whose rows stay independent, and a `relabel` node converts
// between the two names.
#include "ir/graph/loop.hpp"
#include "ir/graph/verify.hpp"
#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// The first axis of the largest input, where tiles along it would pay. A tile loop needs at least one row.
std::optional<Dim> axis_to_tile(Graph& graph, const Target& target) {
  if (std::ranges::any_of(symbols_of(graph), &Symbol::is_batch)) return std::nullopt;
  Value largest;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (!x.is_argument(Role::input) || x.rank() == 0 || x.size(0).min() < 1) continue;
    if (!largest || x.type().bytes().max() > largest.type().bytes().max()) largest = x;
  }
  if (!largest || largest.size(0) == 1 ||
      (!largest.size(0).is_fixed() && largest.size(0).symbol() == nullptr))
    return std::nullopt;
  Index most_bytes = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x.form() == Form::elementwise && x.rank() > 1 && x.size(0) == largest.size(0))
      most_bytes = std::max(most_bytes, x.type().bytes().max());
  }
  const bool has_long_rows = most_bytes > 0 && largest.size(0).max() >= target.rows_to_tile;
  return has_long_rows || most_bytes > target.cache_bytes ? std::optional(largest.size(0)) : std::nullopt;
}

class Relabeller {
 public:
  Relabeller(Graph& old, const Dim& size)
      : old_(old),
        size_(size),
        batch_(Symbol{std::string(batch_name), size.min(), size.max(), std::make_shared<Dim>(size)}),
        images_(old.size()) {
    for (NodeId id = 0; id < old.size(); ++id) {
      const Value x = old[id];
      if (x.is(OpId::softmax) && x.rank() == 2 && !x.size(1).is_fixed() &&
          !contains(score_shapes_, x.shape()))
        score_shapes_.push_back(x.shape());
    }
  }

  Graph run() {
    for (NodeId id = 0; id < old_.size(); ++id) {
      const Value x = old_[id];
      next_.origin = x.node().origin;
      const bool follows_rows =
          x.form() == Form::loop_part || x.form() == Form::loop_exit ? follow_in_loop(x) : follow(x);
      if (follows_rows) continue;
      Values operands;
      for (const Value operand : x.operands()) operands.push_back(plain(operand));
      images_[id].plain = next_.copy(x.node(), operands);
    }
    for (Result result : old_.results) {
      const Value x = old_[result.node];
      result.node = (has_rows(x) && result.role == Role::output ? images_[x.id()].rows : plain(x)).id();
      next_.results.push_back(result);
    }
    return std::move(next_);
  }

 private:
  // An old value in the new graph: as it was, and with the batch in front. Either may be missing.
  struct Image {
    Value plain{};
    Value rows{};
    Index axis = 0;              // the old value's axis that `rows` has as its batch
    bool is_from_input = false;  // or else `rows` was made for a reader's sake
  };

  [[nodiscard]] bool may_have_rows(Value x) const { return x.rank() > 0 && x.size(0) == size_; }
  [[nodiscard]] bool has_rows(Value x) const {
    return images_[x.id()].is_from_input && images_[x.id()].axis == 0;
  }

  bool set_rows(Value x, Value rows, Index axis = 0) {
    images_[x.id()] = {{}, rows, axis, true};
    return true;
  }

  Value relabelled(Value x, const Dim& first) {
    return next_.add(OpId::relabel, {x}, {x.dtype(), with_size(x.shape(), 0, first)});
  }

  Value with_first(Value model, const Values& operands, const Dim& first) {
    Node node = model.node();
    node.type.shape[0] = first;
    return next_.copy(node, operands);
  }

  Value plain(Value x) {
    Image& image = images_[x.id()];
    if (!image.plain) image.plain = move_axis(relabelled(image.rows, size_), 0, image.axis);
    return image.plain;
  }

  // What is cheap to make, such as a broadcast bias or a dropout mask, is made for the rows, so that it
  // fuses.
  Value as_rows(Value x, int depth = 32) {
    Image& image = images_[x.id()];
    if (image.rows) return image.axis == 0 ? image.rows : relabelled(plain(x), batch_);
    const bool is_cheap = x.is(OpId::positions, OpId::broadcast) || x.form() == Form::elementwise ||
                          (x.is(OpId::constant) && splat_of(x));
    if (!is_cheap || depth == 0) return image.rows = relabelled(image.plain, batch_);
    Values operands;
    for (const Value operand : x.operands())
      operands.push_back(may_have_rows(operand) ? as_rows(operand, depth - 1) : plain(operand));
    return image.rows = with_first(x, operands, batch_);
  }

  // Whether a relabelled node is sound. The batch has the same value as the axis that it stands for, so any
  // node whose types still fit means what it did.
  static bool fits(Value x) {
    try {
      return fault_of(x.graph(), x.id()).empty() &&
             (x.form() != Form::composite || x.op().expand(x).type() == x.type());
    } catch (const Error&) {
      return false;
    }
  }

  // Builds x with the batch as its first axis, and tells whether that was possible.
  bool follow(Value x) {
    if (x.is_argument(Role::input) && may_have_rows(x)) return set_rows(x, with_first(x, {}, batch_));
    if (x.is(OpId::transpose, OpId::identity) && images_[x.operand(0).id()].is_from_input)
      return follow_move(x);
    // Attention's kernel tiles its own scores, and is found only where they have no batch.
    if (x.is(OpId::matmul) && contains(score_shapes_, x.shape())) return false;
    const Values old_operands = x.operands();
    const bool reduces_rows = x.form() == Form::reduction && contains(x.axes(), 0);
    if (std::ranges::none_of(old_operands, [&](Value y) { return has_rows(y); }) ||
        !(may_have_rows(x) || reduces_rows))
      return false;
    // A weight may have the same size by chance, so other operands get rows only where the node needs that.
    for (const bool all_operands : {false, true}) {
      Values operands;
      for (const Value y : old_operands)
        operands.push_back(has_rows(y) || (all_operands && may_have_rows(y)) ? as_rows(y) : plain(y));
      const Value made = with_first(x, operands, reduces_rows ? x.size(0) : batch_);
      if (!fits(made)) continue;
      if (reduces_rows) images_[x.id()].plain = made;
      return reduces_rows || set_rows(x, made);
    }
    return false;
  }

  // A scan's sequences are transposed on the way in and out, so the rows are followed to other axes.
  bool follow_move(Value x) {
    const Image& from = images_[x.operand(0).id()];
    const Axes order = x.is(OpId::identity) ? all_axes(x.rank()) : x.as<attr::Transpose>().order;
    const Index axis = inverse(order)[from.axis];
    const Axes of_rows = permuted(permuted(moving(x.rank(), 0, from.axis), order), moving(x.rank(), axis, 0));
    return set_rows(x, transpose(from.rows, of_rows), axis);
  }

  bool follow_in_loop(Value x) {
    const Value opener = images_[x.operand(0).id()].plain;
    if (x.is(OpId::scan)) {
      Values operands{opener};
      for (Index i = 1; i < x.arity(); ++i)
        operands.push_back(may_have_rows(x.operand(i)) ? as_rows(x.operand(i)) : plain(x.operand(i)));
      return static_cast<bool>(images_[x.id()].plain = next_.copy(x.node(), operands));
    }
    const Value y = x.operand(1);
    const Image& image = images_[y.id()];
    if (x.is(OpId::carry)) return may_have_rows(x) && set_rows(x, carry(opener, as_rows(y)));
    if (x.is(OpId::step))
      return image.is_from_input && image.axis == 1 && set_rows(x, step(opener, image.rows));
    if (!has_rows(y)) return false;
    return x.is(OpId::stack) ? set_rows(x, stack(opener, image.rows), 1)
                             : set_rows(x, with_first(x, {opener, image.rows}, batch_));
  }

  Graph& old_;
  Graph next_;
  Dim size_;
  Dim batch_;
  std::vector<Image> images_;
  std::vector<Shape> score_shapes_;
};

int name_rows(Graph& graph, const Target& target) {
  const std::optional<Dim> size = axis_to_tile(graph, target);
  if (!size) return 0;
  graph = Relabeller(graph, *size).run();
  return 1;
}

}  // namespace

extern const Pass find_rows{
    "find-rows",
    "In a graph without a batch, lets the inputs' first axis stand in for it, so that it is tiled.",
    name_rows};

}  // namespace ingot::passes
