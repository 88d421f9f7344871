#include "compiler/onnx/layout.hpp"

#include <algorithm>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

Shape with_dim(Shape shape, Index axis, const Dim& dim) {
  shape[axis] = dim;
  return shape;
}

void require_indices(const Value& indices) {
  if (is_float(indices.dtype()) || indices.dtype() == DType::boolean) {
    refuse("its indices are {}, not integers", name_of(indices.dtype()));
  }
}

std::optional<Known> gather_known(const Value& x, const Known& indices, Index axis) {
  const Index size = x.size(axis);
  const Index inner = strides_of(sizes_of(x.shape))[axis];
  const Known& source = *x.node->known;
  Known elements;
  for (Index block = 0; block < std::ssize(source); block += size * inner) {
    for (const Scalar& index : indices) {
      if (index.times_batch || index.integer < -size || index.integer >= size) return std::nullopt;
      const auto first = source.begin() + block + (index.integer + size) % size * inner;
      elements.insert(elements.end(), first, first + inner);
    }
  }
  return source.empty() ? std::nullopt : std::optional(elements);
}

}  // namespace

Value relabel(const Value& x, const Shape& shape) {
  const Shape stored = stored_shape(shape);
  if (x.node->stored_shape == stored) return {x.node, shape};
  // Of a chain of reshapes only the last is needed.
  Node* source = x.node->op == "reshape" ? x.node->args.front() : x.node;
  if (source->stored_shape == stored) return {source, shape};
  Value result = x.draft().op("reshape", {{source, {}}}, {{"shape", json(stored)}}, x.dtype(), shape);
  x.draft().fold(result, [&] { return source->known; });
  return result;
}

Value aligned_with(const Value& x, const Shape& shape) {
  const auto batch = batch_axis(shape);
  if (!batch) return x;
  if (batch_axis(x.shape)) return relabel(x, padded(x.shape, rank_of(shape)));
  // The stored result lacks the axis on which ONNX has the batch, so x must lack it too.
  const Index own_axis = *batch - (rank_of(shape) - x.rank());
  return shape[*batch] == batch_dim && own_axis > 0 ? squeeze(x, {own_axis}) : x;
}

Value reshape(const Value& x, const Shape& shape) { return relabel(x, reshaped(x.shape, shape)); }

Value flatten(const Value& x, Index first, Index last) {
  return reshape(
      x, part(x.shape, 0, first) + Shape{merged(part(x.shape, first, last))} + part(x.shape, last, x.rank()));
}

Value squeeze(const Value& x, const Ints& axes) {
  Ints sorted = normalize_axes(axes, x.rank());
  std::ranges::sort(sorted, std::greater<>());
  Shape shape = x.shape;
  for (const Index axis : sorted) {
    if (x.size(axis) != 1) refuse("axis {} of {} does not have size 1", axis, describe(x.shape));
    shape.erase(shape.begin() + axis);
  }
  return relabel(x, shape);
}

Value unsqueeze(const Value& x, const Ints& axes) {
  Ints sorted = normalize_axes(axes, x.rank() + std::ssize(axes));
  std::ranges::sort(sorted);
  Shape shape = x.shape;
  for (const Index axis : sorted) shape.insert(shape.begin() + axis, Dim{1});
  return relabel(x, shape);
}

Value laid_along(const Value& vector, Index axis, Index rank) {
  return reshape(vector, Shape{merged(vector.shape)} + Shape(rank - 1 - normalize_axis(axis, rank)));
}

Value transpose(const Value& x, const Ints& permutation) {
  if (std::ssize(permutation) != x.rank()) {
    refuse("the permutation {} does not fit {}", json(permutation), describe(x.shape));
  }
  const Ints axes = normalize_axes(permutation, x.rank());
  Shape shape;
  Ints stored;
  if (batch_axis(x.shape)) stored.push_back(0);
  for (const Index axis : axes) {
    const Dim& dim = shape.emplace_back(x.shape[axis]);
    if (dim != batch_dim) stored.push_back(dim.batched ? axis + 1 : stored_axis(x.shape, axis));
  }
  Ints moved = stored;
  std::erase_if(moved, [&](Index axis) { return x.node->stored_shape[axis] == Dim{1}; });
  if (std::ranges::is_sorted(moved)) return relabel(x, shape);

  Value result = x.draft().op("transpose", {x}, {{"perm", json(stored)}}, x.dtype(), shape);
  result.node->axes = stored;
  x.draft().fold(result, [&] {
    const Ints own = strides_of(sizes_of(x.shape));
    Ints strides;
    for (const Index axis : axes) strides.push_back(own[axis]);
    return strided(*x.node->known, sizes_of(shape), strides);
  });
  return result;
}

Value move_axis(const Value& x, Index from, Index to) {
  from = normalize_axis(from, x.rank());
  Ints permutation = iota(x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, permutation);
}

Value expand(const Value& x, const Shape& shape) {
  const Shape whole = broadcast_shapes(x.shape, shape);
  if (whole == padded(x.shape, rank_of(whole))) return relabel(x, whole);
  Value result = x.draft().op("broadcast", {aligned_with(x, whole)}, {{"shape", json(stored_shape(whole))}},
                              x.dtype(), whole);
  x.draft().fold(result, [&] { return broadcast(*x.node->known, x.shape, whole); });
  return result;
}

Value slice(const Value& x, Index axis, Index start, Index count, Index step) {
  axis = normalize_axis(axis, x.rank());
  const Index size = x.size(axis);
  if (count <= 1) step = 1;
  if (count == 0) start = 0;
  const Index last = bounded(start) + (bounded(count) - 1) * step;
  if (count < 0 || (count > 0 && (std::min(start, last) < 0 || std::max(start, last) >= size))) {
    refuse("axis {} of {} does not have {} elements from position {}", axis, describe(x.shape), count, start);
  }
  if (count == size && step == 1) return x;

  Attributes attributes{{"axis", json(stored_axis(x.shape, axis))}, {"start", json(start)}};
  if (const Index stop = last + (step > 0 ? 1 : -1); stop >= 0) attributes.emplace_back("stop", json(stop));
  if (step != 1) attributes.emplace_back("step", json(step));
  Value result = x.draft().op("slice", {x}, attributes, x.dtype(), with_dim(x.shape, axis, count));
  result.node->axes = {stored_axis(x.shape, axis)};
  x.draft().fold(result, [&] {
    Ints strides = strides_of(sizes_of(x.shape));
    const Index offset = start * strides[axis];
    strides[axis] *= step;
    return strided(*x.node->known, sizes_of(result.shape), strides, offset);
  });
  return result;
}

Value pick(const Value& x, Index axis, Index position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}

Value flip(const Value& x, Index axis) { return slice(x, axis, x.size(axis) - 1, x.size(axis), -1); }

Value concat(const Values& parts, Index axis) {
  const Value& first = parts.front();
  if (parts.size() == 1) return first;
  axis = normalize_axis(axis, first.rank());
  Index total = 0;
  for (const Value& x : parts) {
    if (x.rank() != first.rank() || x.dtype() != first.dtype() ||
        with_dim(x.shape, axis, 1) != with_dim(first.shape, axis, 1)) {
      refuse("cannot join {}{} and {}{} along axis {}", name_of(first.dtype()), describe(first.shape),
             name_of(x.dtype()), describe(x.shape), axis);
    }
    total = bounded(total + x.size(axis));
  }
  Value result = first.draft().op("concat", parts, {{"axis", json(stored_axis(first.shape, axis))}},
                                  first.dtype(), with_dim(first.shape, axis, total));
  result.node->axes = {stored_axis(first.shape, axis)};
  first.draft().fold(result, [&] {
    const Index blocks = merged(result.shape).size == 0 ? 0 : merged(part(first.shape, 0, axis)).size;
    Known elements;
    for (Index block = 0; block < blocks; ++block) {
      for (const Value& x : parts) {
        const Index length = std::ssize(*x.node->known) / blocks;
        const auto begin = x.node->known->begin() + block * length;
        elements.insert(elements.end(), begin, begin + length);
      }
    }
    return elements;
  });
  return result;
}

Value pad(Value x, Ints low, Ints high, const Scalar& value) {
  Shape shape = x.shape;
  Ints stored_low(x.node->stored_shape.size());
  Ints stored_high = stored_low;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    const Index cut_low = std::max<Index>(-bounded(low[axis]), 0);
    const Index cut_high = std::max<Index>(-bounded(high[axis]), 0);
    shape[axis] = x.size(axis) + low[axis] + high[axis];
    x = slice(x, axis, cut_low, x.size(axis) - cut_low - cut_high);
    stored_low[stored_axis(x.shape, axis)] = low[axis] + cut_low;
    stored_high[stored_axis(x.shape, axis)] = high[axis] + cut_high;
  }
  if (shape == x.shape) return x;
  Attributes attributes{{"low", json(stored_low)}, {"high", json(stored_high)}};
  if (value != Scalar{}) attributes.emplace_back("value", json(value, x.dtype()));
  return x.draft().op("pad", {x}, attributes, x.dtype(), shape);
}

Value gather(const Value& x, const Value& indices, Index axis) {
  require_indices(indices);
  axis = normalize_axis(axis, x.rank());
  const Index size = x.size(axis);
  if (const auto index = indices.literal(); index && indices.rank() == 0) {
    return pick(x, axis, index->integer < 0 ? index->integer + size : index->integer);
  }
  if (batch_axis(indices.shape) && axis > 0) {
    // The batch must come out first, so the indices' axes do, and then move to their place.
    const Value front = gather(move_axis(x, axis, 0), indices, 0);
    Ints permutation = iota(front.rank());
    std::rotate(permutation.begin(), permutation.begin() + indices.rank(),
                permutation.begin() + indices.rank() + axis);
    return transpose(front, permutation);
  }
  const Shape shape = part(x.shape, 0, axis) + indices.shape + part(x.shape, axis + 1, x.rank());
  Value result =
      x.draft().op("gather", {x, indices}, {{"axis", json(stored_axis(x.shape, axis))}}, x.dtype(), shape);
  result.node->axes = {stored_axis(x.shape, axis)};
  x.draft().fold(result, [&] { return gather_known(x, *indices.node->known, axis); });
  return result;
}

Value take_along_axis(const Value& x, const Value& indices, Index axis) {
  require_indices(indices);
  if (indices.rank() != x.rank()) {
    refuse("the indices {} need as many axes as {}", describe(indices.shape), describe(x.shape));
  }
  axis = normalize_axis(axis, x.rank());
  const Shape shape = broadcast_shapes(with_dim(x.shape, axis, 1), indices.shape);
  const Values args{expand(x, with_dim(shape, axis, x.size(axis))),
                    expand(indices, with_dim(shape, axis, indices.size(axis)))};
  return x.draft().op("take_along_axis", args, {{"axis", json(stored_axis(shape, axis))}}, x.dtype(), shape);
}

}  // namespace ingot::onnx_import
