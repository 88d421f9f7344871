#include "compiler/onnx/draft.hpp"

#include <algorithm>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/stored.hpp"
#include "ingot/tensor_info.hpp"

namespace ingot::onnx_import {

void Value::require_fixed(Index axis) const {
  if (dim(axis).batched) {
    refuse_dynamic_batch(fmt::format("it works along axis {} of {}", axis, describe(shape)));
  }
}

Index Value::size(Index axis) const {
  require_fixed(axis);
  return dim(axis).size;
}

std::optional<Scalar> Value::literal() const {
  if (node->varies || !node->known || node->known->size() != 1 || node->known->front().times_batch) return {};
  return node->known->front();
}

std::optional<Known> known_elements(const Tensor& tensor) {
  const Index count = product(tensor.shape);
  if (count > limit::known_elements) return std::nullopt;
  Known elements(count);
  for (Index position = 0; position < count; ++position) elements[position] = element(tensor, position);
  return elements;
}

Value Draft::add(Node::Kind kind, std::string name, DType dtype, const Shape& shape) {
  if (std::ssize(nodes_) >= limit::nodes) refuse("the graph would have more than {} nodes", limit::nodes);
  Shape stored = stored_shape(shape);
  if (std::max(rank_of(shape), rank_of(stored)) > max_rank) {
    refuse("a tensor would have {} axes, and the limit is {}", std::max(shape.size(), stored.size()),
           max_rank);
  }
  if (product(sizes_of(shape)) == 0 && batch_axis(shape) && shape[*batch_axis(shape)].size == 0) {
    refuse_dynamic_batch("an empty axis is merged with the batch");
  }
  Node& node = nodes_.emplace_back();
  node.draft = this;
  node.index = nodes_.size() - 1;
  node.scope = open_functions_.empty() || kind == Node::Kind::parameter ? nullptr : open_functions_.back();
  node.kind = kind;
  node.name = std::move(name);
  node.dtype = dtype;
  node.stored_shape = std::move(stored);
  node.varies = kind != Node::Kind::op;
  return {&node, shape};
}

Value Draft::input(const std::string& name, DType dtype, const Shape& shape) {
  return add(Node::Kind::input, name, dtype, shape);
}

Value Draft::parameter(const std::string& name, const SharedTensor& weights, bool trainable,
                       std::string init) {
  Value value = add(Node::Kind::parameter, name, weights->dtype, shape_of(weights->shape));
  value.node->weights = weights;
  value.node->trainable = trainable;
  value.node->init = std::move(init);
  value.node->known = known_elements(*weights);
  return value;
}

bool Draft::has_room_for_constant(Index elements) const { return elements <= room_for_constants_; }

Value Draft::large_constant(const SharedTensor& tensor, Index& room) {
  const Index count = product(tensor->shape);
  if (count > room) {
    return parameter(fmt::format("{}.constant{}", stem_, nodes_.size()), tensor, false, init_like(*tensor));
  }
  room -= count;
  Value flat = op("constant", {}, {}, tensor->dtype, {count});
  flat.node->weights = tensor;
  if (tensor->shape.size() == 1) return flat;
  return op("reshape", {flat}, {{"shape", json(tensor->shape)}}, tensor->dtype, shape_of(tensor->shape));
}

Value Draft::constant(const SharedTensor& tensor) {
  const auto elements = known_elements(*tensor);
  return elements ? constant(tensor->dtype, tensor->shape, *elements)
                  : large_constant(tensor, room_for_constants_);
}

Value Draft::constant(DType dtype, const Ints& sizes, const Known& elements) {
  if (std::ssize(elements) > limit::known_elements) {
    return large_constant(std::make_shared<Tensor>(tensor_of(dtype, sizes, elements)), room_for_tables_);
  }
  Value value = op("constant", {}, {}, dtype, shape_of(sizes));
  value.node->known = elements;
  return value;
}

Value Draft::op(std::string_view op, const Values& args, Attributes attributes, DType dtype,
                const Shape& shape) {
  Value value = add(Node::Kind::op, fmt::format("{}_{}", stem_, op), dtype, shape);
  value.node->op = op;
  value.node->attributes = std::move(attributes);
  for (const Value& arg : args) {
    value.node->args.push_back(arg.node);
    value.node->varies = value.node->varies || arg.node->varies;
  }
  return value;
}

void Draft::fold(const Value& value, const std::function<std::optional<Known>()>& compute) {
  const Dim count = merged(value.shape);
  if (count.batched || count.size > limit::known_elements) return;
  if (!std::ranges::all_of(value.node->args, [](const Node* arg) { return arg->known.has_value(); })) return;
  // Half of the allowance is left for tables, which the import cannot do without.
  if (computed_elements_ > limit::computed_elements / 2) return;
  computed_elements_ += count.size;
  value.node->known = compute();
}

void Draft::reserve_table(Index elements) {
  if (elements > limit::computed_elements - computed_elements_) {
    refuse("the import would compute more than {} elements of tables", limit::computed_elements);
  }
  computed_elements_ += elements;
}

Function& Draft::open_function() {
  open_functions_.push_back(&functions_.emplace_back());
  return functions_.back();
}

void Draft::close_function() { open_functions_.pop_back(); }

Value Draft::argument(const std::string& name, DType dtype, const Shape& shape) {
  return add(Node::Kind::argument, name, dtype, shape);
}

Value Draft::scan_result(const Value& scan, std::size_t result, DType dtype, const Shape& shape) {
  Value value = add(Node::Kind::scan_result, {}, dtype, shape);
  value.node->args = {scan.node};
  value.node->result = result;
  return value;
}

}  // namespace ingot::onnx_import
