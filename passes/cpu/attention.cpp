// Finds attention in its products, masks and softmax, and makes it one node.
#include "ir/graph/attention.hpp"

#include <cfloat>
#include <cmath>

#include "passes/cpu/target.hpp"
#include "passes/graph/causal_masks.hpp"
#include "passes/graph/factors.hpp"

namespace ingot::passes {
namespace {

// x's matrices, rearranged into a stack of another shape with the same count.
Value restacked(Value x, Shape stack) {
  stack.insert(stack.end(), x.shape().end() - 2, x.shape().end());
  return reshape(x, stack);
}

// x's matrices, repeated to fill the stack of `model`.
Value spread_like(Value x, Value model) {
  Shape shape = stack_of(model);
  shape.insert(shape.end(), x.shape().end() - 2, x.shape().end());
  return broadcast(x, shape);
}

bool only_restacks(Value x) {
  Value inner;
  return match(x, is::reshape(inner)) && inner.rank() >= 2 && x.rank() >= 2 && inner.size(-1) == x.size(-1) &&
         inner.size(-2) == x.size(-2);
}

// Takes a constant factor or divisor off x, and into `scale`.
Value without_factor(Value x, double& scale, const Readers& readers) {
  Value rest;
  Number number;
  const bool divides = match(x, is::div(rest, is::splat(number)));
  if (!readers.single(x) || !(divides || match(x, is::mul.either_way(rest, is::splat(number))))) return x;
  const double product = divides ? scale / number.real() : scale * number.real();
  if (!is_safe_factor(product)) return x;
  scale = product;
  return rest;
}

// As `without_factor`, but looks under reshapes and transposes. Exporters scale the queries and the keys, and
// leaving that in place would copy both.
Value unscaled(Value x, double& scale, const Readers& readers) {
  Values views;
  Value inner = x;
  for (; inner.is(OpId::reshape, OpId::transpose) && readers.single(inner); inner = inner.operand(0))
    views.push_back(inner);
  const Value rest = without_factor(inner, scale, readers);
  return rest == inner ? x : through_views(rest, views);
}

Value with_rows_and_columns_swapped(Value x) {
  const Axes swap = moving(x.rank(), x.rank() - 2, x.rank() - 1);
  return x.is(OpId::transpose) && x.as<attr::Transpose>().order == swap ? x.operand(0) : transpose(x, swap);
}

// The scores of attention, as they are put together from the product outwards.
struct Scores {
  AttentionOperands x{};
  double scale = 1, hidden = -HUGE_VAL;
  std::optional<Dim> lead{};

  [[nodiscard]] bool is_masked() const { return x.keep || x.bias || lead; }

  // Gives q and k the mask's stack, if that is still possible. Exporters may merge the stack's axes for the
  // products, and split them again for a mask.
  bool take_stack_of(Value mask) {
    if (stack_of(mask) == stack_of(x.q)) return true;
    if (x.keep || x.bias) return false;
    x.q = restacked(x.q, stack_of(mask));
    x.k = restacked(x.k, stack_of(mask));
    return true;
  }

  // Takes in a bias that is added to the scores, or gives false if the kernel cannot. Exporters also hide the
  // future by adding the lowest finite number, which equals a causal mask if no other mask lowers the past.
  bool add(Value bias, bool is_last) {
    const double lowest = bias.dtype() == DType::f32 ? -FLT_MAX : -DBL_MAX;
    const std::optional<CausalMask> causal = causal_mask_of(bias);
    if (causal && !lead && causal->seen == 0 &&
        (causal->unseen == -HUGE_VAL || (causal->unseen == lowest && is_last && !is_masked()))) {
      lead = causal->lead;
      return true;
    }
    if (!take_stack_of(bias)) return false;
    x.bias = x.bias ? unspread(x.bias) + unspread(bias) : bias;
    return true;
  }

  // Takes in a `where` that puts `filler` wherever the condition differs from `keeps_if`, or gives false if
  // the kernel cannot.
  bool replace(Value condition, bool keeps_if, double filler) {
    const std::optional<CausalMask> causal = causal_mask_of(condition);
    if (causal && !lead && filler == -HUGE_VAL && (causal->seen != 0) == keeps_if &&
        causal->seen != causal->unseen) {
      lead = causal->lead;
      return true;
    }
    // The kernel applies the bias after the mask, so a bias that comes before must hold the filler.
    const double wanted = x.bias ? 0 : filler;
    if ((lead && filler != -HUGE_VAL) || (x.keep && hidden != wanted) || !take_stack_of(condition))
      return false;
    const Value keep = keeps_if ? unspread(condition) : ~unspread(condition);
    if (x.bias) x.bias = where(keep, unspread(x.bias), filler);
    x.keep = x.keep ? x.keep & keep : keep;
    hidden = wanted;
    return true;
  }

  static Value unspread(Value mask) { return mask.is(OpId::broadcast) ? mask.operand(0) : mask; }
};

constexpr int most_steps = 8;  // from the product to the softmax, which bounds the search

std::optional<Scores> scores_of(Value x, const Readers& readers, int steps = 0) {
  if (steps == most_steps || x.rank() < 2 || !readers.single(x)) return std::nullopt;
  const auto inner = [&](Value operand) { return scores_of(operand, readers, steps + 1); };
  if (only_restacks(x)) return inner(x.operand(0));
  if (Value q, keys; match(x, is::matmul(q, keys))) {
    if (q.rank() < 2 || keys.rank() < 2) return std::nullopt;
    Scores scores;
    scores.x.q = spread_like(unscaled(q, scores.scale, readers), x);
    scores.x.k = spread_like(with_rows_and_columns_swapped(unscaled(keys, scores.scale, readers)), x);
    return scores;
  }
  if (double factor = 1; without_factor(x, factor, readers) != x) {
    std::optional<Scores> scores = inner(x.operand(splat_of(x.operand(1)) ? 0 : 1));
    if (!scores || scores->is_masked() || without_factor(x, scores->scale, readers) == x) return std::nullopt;
    return scores;
  }
  for (const Index side : {0, 1}) {
    if (x.is(OpId::add)) {
      std::optional<Scores> scores = inner(x.operand(side));
      if (scores && scores->add(x.operand(1 - side), steps == 0)) return scores;
    } else if (const auto filler = x.is(OpId::where) ? splat_of(x.operand(2 - side)) : std::nullopt) {
      std::optional<Scores> scores = inner(x.operand(1 + side));
      if (scores && scores->replace(x.operand(0), side == 0, filler->real())) return scores;
    }
  }
  return std::nullopt;
}

// Grouped heads share their keys and values, which exporters copy for each head. Splitting the heads' axis
// into (group, head) lets a stride of 0 do that instead.
void part_grouped_heads(AttentionOperands& x) {
  Value keys, values;
  const auto repeated = [](Value& taker) {
    return is::all(only_restacks, is::reshape(is::all(taker, is::broadcast())));
  };
  if (!match(x.k, repeated(keys)) || !match(x.v, repeated(values)) || keys.rank() != x.k.rank() + 1 ||
      stack_of(keys) != stack_of(values) || x.k.rank() < 3)
    return;
  const Shape parted = stack_of(keys), joined = stack_of(x.k);
  if (!std::equal(joined.begin(), joined.end() - 1, parted.begin()) || !joined.back().is_fixed()) return;
  for (Value* operand : {&x.q, &x.k, &x.v, &x.keep, &x.bias}) {
    if (!*operand) continue;
    Shape stack = stack_of(*operand);
    const bool has_heads = stack.back() != 1;
    stack.back() = has_heads ? parted.end()[-2] : 1;
    stack.push_back(has_heads ? parted.back() : 1);
    *operand = restacked(*operand, stack);
  }
}

bool suits_kernel(const AttentionOperands& x, bool trains, const Target& target) {
  if (!x.q.size(-1).is_fixed() || !x.v.size(-1).is_fixed() || is_empty(x.q.shape()) || is_empty(x.v.shape()))
    return false;
  const Index width = x.q.size(-1).fixed(), value_width = x.v.size(-1).fixed();
  const Index stack = std::max(kernel_sizes::attention_stack(width, value_width),
                               trains ? kernel_sizes::attention_gradient_stack(width, value_width) : 0);
  return stack <= kernel_sizes::attention_room && x.q.size(-2).max() >= target.attending_queries &&
         !has_batch({x.q.size(-2), x.k.size(-2)});
}

Replacement as_one_node(Value root, const Readers& readers, bool trains, const Target& target) {
  Value weights, values;
  if (!match(root, is::matmul(readers.only(weights), values)) || !is_real(root.dtype()) ||
      root.node().loop != no_node || weights.rank() != root.rank() || values.rank() < 2 || root.rank() < 2 ||
      stack_of(weights) != stack_of(root))
    return std::nullopt;
  if (only_restacks(weights) && readers.single(weights.operand(0))) weights = weights.operand(0);
  Value tested, twice, kept;
  const bool clears_nan =
      match(weights, is::where(readers.only(is::Node{OpId::ne}(tested, twice)), 0, kept)) && tested == kept &&
      twice == kept && readers.of(kept) == 2;
  if (clears_nan) weights = kept;
  if (!weights.is(OpId::softmax) || weights.axis() != weights.rank() - 1) return std::nullopt;
  std::optional<Scores> scores = scores_of(weights.operand(0), readers);
  if (!scores || (scores->lead && scores->lead->depends_on_batch())) return std::nullopt;

  AttentionOperands x = scores->x;
  x.v = restacked(spread_like(values, root), stack_of(x.q));
  if (x.bias) x.bias = Scores::unspread(x.bias);
  if (!suits_kernel(x, trains, target)) return std::nullopt;
  part_grouped_heads(x);
  const attr::Attention rules{Number::from_real(scores->scale, root.dtype()),
                              Number::from_real(scores->hidden, root.dtype()), scores->lead.has_value(),
                              scores->lead.value_or(0), clears_nan};
  return reshape(root.graph().add(OpId::attention, x.list(), x.result_type(), rules), root.shape());
}

int find_attention(Graph& graph, const Target& target) {
  const bool trains = has_loss(graph);
  return rewrite(graph, {[&](Value root, const Readers& readers) {
                   return as_one_node(root, readers, trains, target);
                 }});
}

}  // namespace

extern const Pass fuse_attention{
    "fuse-attention",
    "Attention becomes one kernel, and its gradient another. They store no scores, and skip masked keys.",
    find_attention};

}  // namespace ingot::passes
