#include "ir/limits.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value reshape(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (count(shape) != count(x.shape())) {
    fail("the shape {} has another number of elements: {}", to_string(shape), describe(x));
  }
  return x.graph().add(OpId::reshape, {x}, {x.dtype(), shape});
}

Value unsqueeze(Value x, Index axis, Index count) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, count, 1);
  return reshape(x, shape);
}

Value squeeze(Value x, Axes axes) {
  Shape shape = x.shape();
  std::ranges::sort(axes, std::greater{});
  for (const Index axis : axes) shape.erase(shape.begin() + axis);
  return reshape(x, shape);
}

Value transpose(Value x, const Axes& permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  return x.graph().add(OpId::transpose, {x}, {x.dtype(), permuted(x.shape(), permutation)},
                       attr::Transpose{permutation});
}

Value move_axis(Value x, Index from, Index to) { return transpose(x, moving(x.rank(), from, to)); }

Value broadcast(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const Index added = std::ssize(shape) - x.rank();
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (added < 0 || (x.size(axis) != 1 && x.size(axis) != shape[added + axis])) {
      fail("{}, which does not broadcast to {}", describe(x), to_string(shape));
    }
  }
  x = unsqueeze(x, 0, added);
  return x.shape() == shape ? x : x.graph().add(OpId::broadcast, {x}, {x.dtype(), shape});
}

Shape broadcast_shape(const Values& values) {
  const Value widest = *std::ranges::max_element(values, {}, &Value::rank);
  Shape shape(widest.rank(), 1);
  Values setters(shape.size());
  for (const Value x : values) {
    const auto is_column_of_x = [&](Value other) { return other.shape() == Shape{x.size(0), 1}; };
    const auto column =
        x.rank() == 1 && !x.is_fixed() ? std::ranges::find_if(values, is_column_of_x) : values.end();
    if (column != values.end()) {
      fail(
          "{} and {}: broadcasting would pair each element with all others; reshape them to one shape or, if "
          "that is meant, the second to [1,{}]",
          describe(*column), describe(x), to_string(x.size(0)));
    }
    for (Index axis = 0, place = widest.rank() - x.rank(); axis < x.rank(); ++axis, ++place) {
      if (x.size(axis) == 1 || x.size(axis) == shape[place]) continue;
      if (setters[place]) {
        fail("{} and {}, which do not broadcast; counted from the end, sizes must be equal or 1",
             describe(setters[place]), describe(x));
      }
      shape[place] = x.size(axis);
      setters[place] = x;
    }
  }
  return shape;
}

Value slice(Value x, Index axis, const Dim& start, const Dim& length, Index step) {
  if (length == 0 || length == 1) step = 1;
  if (length == x.size(axis) && step == 1) return x;
  return x.graph().add(OpId::slice, {x}, {x.dtype(), with_size(x.shape(), axis, length)},
                       attr::Slice{axis, start, step});
}

Value concat(const Values& pieces, Index axis) {
  Type type = pieces[0].type();
  type.shape[axis] = 0;
  Values kept;
  for (const Value piece : pieces) {
    Shape others = piece.shape();
    if (others.size() == type.shape.size()) others[axis] = type.shape[axis];
    if (others != type.shape) {
      fail("concat needs equal sizes off its axis, but {} and {}", describe(pieces[0]), describe(piece));
    }
    type.shape[axis] += piece.size(axis);
    if (piece.size(axis) != 0) kept.push_back(piece);
  }
  if (kept.size() <= 1) return kept.empty() ? pieces[0] : kept[0];
  // Gradients and slices search the pieces for their place, so very many of them become a tree.
  constexpr Index most_pieces = 256;
  if (std::ssize(kept) <= most_pieces)
    return pieces[0].graph().add(OpId::concat, kept, type, attr::Concat{axis});
  Values groups;
  for (Index first = 0; first < std::ssize(kept); first += most_pieces) {
    const Index end = std::min(first + most_pieces, std::ssize(kept));
    groups.push_back(concat({kept.begin() + first, kept.begin() + end}, axis));
  }
  return concat(groups, axis);
}

Value pad(Value x, Index axis, const Dim& low, const Dim& high, Literal value) {
  if (low == 0 && high == 0) return x;
  const auto border = [&](const Dim& length) {
    return splat(x.graph(), {x.dtype(), with_size(x.shape(), axis, length)}, value);
  };
  return concat({border(low), x, border(high)}, axis);
}

namespace {

std::vector<Dim> one_per_axis(const Call& call, std::string_view key) {
  std::vector<Dim> sizes = call.dims(key);
  if (std::ssize(sizes) != call[0].rank())
    fail("'{}' needs one entry for each axis: {}", key, describe(call[0]));
  for (const Dim& size : sizes) {
    if (size.min() < 0 || size.max() > limits::axis)
      fail("'{}' must be from 0 to {}, but has {}", key, limits::axis, to_string(size));
  }
  return sizes;
}

Value build_reshape(Call& call) {
  const Dim left_open = -1;
  Shape shape = call.shape("shape");
  if (std::ranges::count(shape, left_open) > 1) fail("only one size in 'shape' may be -1");
  if (const auto unknown = std::ranges::find(shape, left_open); unknown != shape.end()) {
    *unknown = 1;
    const std::optional<Dim> rest = exact_quotient(count(call[0].shape()), count(shape));
    if (!rest) fail("no single size fits the -1 in 'shape': {}", describe(call[0]));
    *unknown = *rest;
  }
  return reshape(call[0], shape);
}

Value build_transpose(Call& call) {
  const Value x = call[0];
  if (!call.has("perm")) return move_axis(x, checked_axis(x, -2), x.rank() - 1);
  Axes permutation = call.axes("perm");
  for (Index& axis : permutation) axis = checked_axis(x, axis);
  if (!std::ranges::is_permutation(permutation, all_axes(x.rank()))) {
    fail("'perm' must name each axis once: {}", describe(x));
  }
  return transpose(x, permutation);
}

Value build_broadcast(Call& call) {
  const Value x = call[0];
  const Shape& shape = call.shape("shape");
  if (!call.has("dims")) return broadcast(x, shape);
  const Axes dims = call.axes("dims");
  one_per_axis(call, "dims");
  Shape placed(shape.size(), 1);
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (dims[axis] >= std::ssize(shape) || (axis > 0 && dims[axis] <= dims[axis - 1])) {
      fail("'dims' must be increasing axes of {}", to_string(shape));
    }
    placed[dims[axis]] = x.size(axis);
  }
  return broadcast(reshape(x, placed), shape);
}

// Where a slice of x starts or stops: counted from the front, and within `first` to `last`.
Dim slice_bound(const Call& call, std::string_view key, const Dim& size, Index first) {
  const Dim written = call.dim(key);
  Dim last = size + first;
  if (written.min() < 0 && written.max() >= 0) {
    fail("'{}' is {}, which counts from the end for some sizes and from the front for others", key,
         to_string(written));
  }
  Dim place = written.max() < 0 ? written + size : written;
  if (never_exceeds(place, first)) return first;
  if (never_exceeds(last, place)) return last;
  if (never_exceeds(first, place) && never_exceeds(place, last)) return place;
  fail(
      "'{}' is {}, which lies within the axis of size {} for some sizes and beyond it for others; narrow the "
      "range of the dims: {}",
      key, to_string(written), to_string(size), describe(call[0]));
}

Value build_slice(Call& call) {
  const Value x = call[0];
  const Index axis = call.axis_of(x);
  const Index step = std::clamp(call.integer("step"), -limits::axis, limits::axis);
  if (step == 0) fail("'step' must not be 0");
  const Dim& size = x.size(axis);
  const Index first = step > 0 ? 0 : -1;
  const Dim start = call.has("start") ? slice_bound(call, "start", size, first)
                    : step > 0        ? first
                                      : size + first;
  const Dim stop = call.has("stop") ? slice_bound(call, "stop", size, first) : step > 0 ? size : first;
  const Dim distance = step > 0 ? stop - start : start - stop;
  if (never_exceeds(distance, 0)) return slice(x, axis, 0, 0);
  return slice(x, axis, start, checked_size((distance + (std::abs(step) - 1)) / std::abs(step)), step);
}

Value slice_gradient(P p) {
  auto [axis, start, step] = p.result.as<attr::Slice>();
  const Dim length = p.result.size(axis);
  const Dim size = p.x.size(axis);
  Value spread = p.upstream;
  if (step < 0) {
    spread = flip(spread, axis);
    start += (length - 1) * step;
    step = -step;
  }
  if (step > 1) {
    const Shape shape = with_size(spread.shape(), axis, length * step);
    spread = reshape(pad(unsqueeze(spread, axis + 1), axis + 1, 0, step - 1), shape);
    if (never_exceeds(size - start, length * step) && never_exceeds(start, size))
      spread = slice(spread, axis, 0, size - start);
  }
  // The zeros after the last element may overshoot the end for some sizes, and fall short of it for others.
  const Dim missing = size - start - spread.size(axis);
  if (missing.min() >= 0) return pad(spread, axis, start, missing);
  return slice(pad(spread, axis, start, missing - missing.min()), axis, 0, size);
}

Tensor evaluate_concat(const Evaluation& e) {
  Tensor result = Tensor::zeros(e.type);
  const Index axis = e.as<attr::Concat>().axis;
  Layout place = result.layout();
  for (const Tensor* piece : e.operands) {
    for_each_position(piece->type.shape, {place, piece->layout()},
                      [&](const Index* at) { result.elements[at[0]] = piece->elements[at[1]]; });
    place.offset += piece->type.shape[axis] * place.strides[axis];
  }
  return result;
}

Value concat_gradient(P p) {
  const Index axis = p.result.axis();
  Dim start = 0;
  for (Index i = 0; i < p.operand; ++i) start += p.result.operand(i).size(axis);
  return slice(p.upstream, axis, start, p.result.operand(p.operand).size(axis));
}

Value build_pad(Call& call) {
  Value x = call[0];
  const auto low = one_per_axis(call, "low");
  const auto high = one_per_axis(call, "high");
  for (Index axis = x.rank() - 1; axis >= 0; --axis)
    x = pad(x, axis, low[axis], high[axis], call.literal("value"));
  return x;
}

Value build_complex_pad(Call& call) {
  Call half = call;
  half.arguments = {real_part(call[0])};
  const Value re = build_pad(half);
  half.arguments = {imaginary_part(call[0])};
  half.attributes.at("value").numbers = {Literal::of(0)};
  return make_complex(re, build_pad(half));
}

Value build_tile(Call& call) {
  Value x = call[0];
  const auto repeats = one_per_axis(call, "reps");
  for (Index axis = x.rank() - 1; axis >= 0; --axis) {
    if (repeats[axis] == 1) continue;
    Shape repeated = x.shape();
    Shape merged = x.shape();
    repeated.insert(repeated.begin() + axis, repeats[axis]);
    merged[axis] = count({merged[axis], repeats[axis]});
    x = reshape(broadcast(unsqueeze(x, axis), repeated), merged);
  }
  return x;
}

}  // namespace

std::vector<Op> layout_ops() {
  const Rule last_axis{"axis", Rule::integer, "-1"};
  return {
      {.name = "reshape",
       .summary = "The same elements in another shape, in which one size may be -1.",
       .attributes = {{"shape", Rule::new_shape}},
       .accepts = any_kind,
       .build = build_reshape,
       .build_complex = part_by_part,
       .node = {OpId::reshape, Form::view},
       .view = [](const Viewing& v) { return v.layout.reshaped(v.from, v.to); },
       .gradient = [](P p) { return reshape(p.upstream, p.x.shape()); }},
      {.name = "transpose",
       .summary = "Reorders the axes. Without `perm`, swaps the last two.",
       .attributes = {{"perm", Rule::integers, Rule::optional}},
       .accepts = any_kind,
       .build = build_transpose,
       .build_complex = part_by_part,
       .node = {OpId::transpose, Form::view, attr::Transpose{}},
       .view =
           [](const Viewing& v) {
             return std::optional(Layout{
                 v.layout.offset, permuted(v.layout.strides, std::get<attr::Transpose>(v.attributes).order)});
           },
       .gradient = [](P p) { return transpose(p.upstream, inverse(p.result.as<attr::Transpose>().order)); }},
      // The primitive keeps the rank, and an axis of size 1 has stride 0 already.
      {.name = "broadcast",
       .summary = "Repeats x to fill `shape`. `dims` says where each axis of x goes; by default, to the end.",
       .attributes = {{"shape", Rule::shape}, {"dims", Rule::integers, Rule::optional}},
       .accepts = any_kind,
       .build = build_broadcast,
       .build_complex = part_by_part,
       .node = {OpId::broadcast, Form::view},
       .view = [](const Viewing& v) { return std::optional(v.layout); },
       .gradient = [](P p) { return sum(p.upstream, collapsed_axes(p.result.shape(), p.x.shape())); }},
      {.name = "slice",
       .summary = "Part of one axis, as a Python slice.",
       .attributes = {last_axis,
                      {"start", Rule::integer, Rule::optional},
                      {"stop", Rule::integer, Rule::optional},
                      {"step", Rule::integer, "1"}},
       .accepts = any_kind,
       .build = build_slice,
       .build_complex = part_by_part,
       .node = {OpId::slice, Form::view, attr::Slice{}},
       .view =
           [](const Viewing& v) {
             const auto [axis, start, step] = std::get<attr::Slice>(v.attributes);
             Layout part = v.layout;
             part.offset += start * v.layout.strides[axis];
             part.strides[axis] *= v.to[axis] == 1 ? 0 : step;
             return std::optional(part);
           },
       .gradient = slice_gradient},
      {.name = "concat",
       .summary = "Joins its arguments along one axis.",
       .arguments = {{"x", Argument::value, Argument::many}},
       .attributes = {last_axis},
       .accepts = any_kind,
       .build = [](Call& c) { return concat(c.arguments, c.axis_of(c[0])); },
       .build_complex = part_by_part,
       .node = {OpId::concat, Form::concat, attr::Concat{}},
       .evaluate = evaluate_concat,
       .gradient = concat_gradient},
      // relabel(x) is x, whose first axis has another name for the same size.
      {.name = "relabel",
       .node = {OpId::relabel, Form::view},
       .view = [](const Viewing& v) { return std::optional(v.layout); },
       .gradient =
           [](P p) {
             return p.x.graph().add(OpId::relabel, {p.upstream}, {p.upstream.dtype(), p.x.shape()});
           }},
      {.name = "pad",
       .summary = "Puts `low` elements before each axis and `high` after it.",
       .attributes = {{"low", Rule::integers}, {"high", Rule::integers}, {"value", Rule::number, "0"}},
       .accepts = any_kind,
       .build = build_pad,
       .build_complex = build_complex_pad},
      {.name = "tile",
       .summary = "Repeats each axis `reps` times, as `numpy.tile`.",
       .attributes = {{"reps", Rule::integers}},
       .accepts = any_kind,
       .build = build_tile,
       .build_complex = part_by_part},
  };
}

}  // namespace ingot::ir
