// Cuts an inference graph at the sparse products of its inputs.
#include "passes/inference.hpp"
#include "passes/lower/phases.hpp"
#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

using ir::Role;

// The input that checked_indices made these indices of, if it was one.
Value input_behind(Value indices) {
  if (!indices.is("checked")) return {};
  Value x = indices.operand(1);
  if (x.is("cast")) x = x.operand(0);
  if (!x.is("where")) return {};
  x = x.operand(1);
  while (x.is("cast") && ir::is_integer(x.operand(0).dtype()) &&
         size_of(x.operand(0).dtype()) < size_of(x.dtype())) {
    x = x.operand(0);
  }
  return x.is("argument") && x.attributes().role == Role::input ? x : Value{};
}

// A sparse product that an accumulator can stand for.
struct Product {
  std::string input;
  Value value;
  Value biased{};  // its only reader, if that adds a bias
  Value bias{};

  [[nodiscard]] NodeId table() const { return value.operand(1).id(); }
};

using Products = std::map<NodeId, Product>;

void find_bias(Product& product, Value sum, Value term, const std::vector<bool>& prepared) {
  if (term.is("broadcast")) term = term.operand(0);
  const Index columns = product.value.size(-1);
  if (!prepared[term.id()] || term.size(-1) != columns || ir::count(term.shape()) != columns) return;
  product.biased = sum;
  product.bias = term;
}

Products find_products(Graph& graph) {
  const std::vector<bool> prepared = depends_on_parameters_alone(graph);
  const Readers readers(graph);
  Products products;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x.is("sparse_product") && x.arity() == 2 && prepared[x.operand(1).id()]) {
      if (const Value input = input_behind(x.operand(0))) products[id] = {input.attributes().text, x};
    }
    for (Index side = 0; side < 2 && x.is("add"); ++side) {
      const auto product = products.find(x.operand(side).id());
      if (product != products.end() && readers.single(x.operand(side)))
        find_bias(product->second, x, x.operand(1 - side), prepared);
    }
  }
  return products;
}

// Each table's bias. It is in the accumulator only where all of the table's products add the same one.
std::map<NodeId, Value> common_biases(const Products& products) {
  std::map<NodeId, Value> biases;
  for (const auto& [id, product] : products) {
    Value& bias = biases.emplace(product.table(), product.bias).first->second;
    if (bias != product.bias) bias = {};
  }
  return biases;
}

class Cutter {
 public:
  explicit Cutter(Graph& graph)
      : graph_(graph), products_(find_products(graph)), biases_(common_biases(products_)) {}

  void add_input(const std::string& input) {
    std::set<NodeId> fed;
    for (const auto& [id, product] : products_) {
      if (product.input == input) fed.insert(product.table());
    }
    if (fed.empty()) return;
    const std::vector<NodeId> tables(fed.begin(), fed.end());
    const auto [number, is_new] = type_numbers_.emplace(tables, types_.size());
    if (is_new) add_type(tables);
    ir::AccumulatorType& type = types_[number->second];
    type.inputs.push_back(input);
    for (const auto& [id, product] : products_) {
      if (product.input != input) continue;
      const Index offset = type.offsets[std::ranges::find(tables, product.table()) - tables.begin()];
      cuts_[biases_[product.table()] ? product.biased.id() : id] = {input, offset, type.bytes};
    }
  }

  [[nodiscard]] Incremental finish() const {
    Graph next;
    Values images;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const ir::Node& node = graph_.node(id);
      Values operands;
      for (const NodeId operand : node.operands) operands.push_back(images[operand]);
      const auto cut = cuts_.find(id);
      images.push_back(cut == cuts_.end() ? next.copy(node, operands) : read(next, node, cut->second));
    }
    next.results = graph_.results;
    for (ir::Result& result : next.results) {
      result.node = images[result.node].id();
      if (result.function == ir::Inference::infer) result.function = ir::Inference::infer_from_accumulators;
    }
    return {without_dead_nodes(next), types_};
  }

 private:
  // Where a value lies in an input's accumulators.
  struct Cut {
    std::string input;
    Index offset = 0;
    Index row_bytes = 0;
  };

  void add_type(const std::vector<NodeId>& tables) {
    ir::AccumulatorType& type = types_.emplace_back();
    type.features = graph_[tables[0]].size(0);
    for (const NodeId id : tables) {
      const Value table = graph_[id];
      const ir::Type sums{table.dtype(), {table.size(1)}};
      type.offsets.push_back(type.bytes);
      type.bytes += WorkspaceNeeds::aligned(sums.bytes());
      type.features = std::min(type.features, table.size(0));

      graph_.origin = table.node().origin;
      const Value start = biases_[id] ? reshape(biases_[id], sums.shape) : splat(graph_, sums, ir::Number{});
      for (const Value x : {table, start})
        graph_.results.push_back({Role::accumulator, graph_.origin->name, x.id(), ir::Inference::update});
    }
  }

  static Value read(Graph& graph, const ir::Node& node, const Cut& cut) {
    graph.origin = node.origin;
    ir::Type rows = node.type;
    const auto element = static_cast<Index>(size_of(rows.dtype));
    const Index columns = std::exchange(rows.shape.back(), cut.row_bytes / element);
    const Value all =
        argument(graph, Role::accumulator, ir::accumulator_argument(cut.input, rows.dtype), rows);
    return slice(all, all.rank() - 1, cut.offset / element, columns);
  }

  Graph& graph_;
  Products products_;
  std::map<NodeId, Value> biases_;
  std::vector<ir::AccumulatorType> types_;
  std::map<std::vector<NodeId>, std::size_t> type_numbers_;
  std::map<NodeId, Cut> cuts_;
};

}  // namespace

Incremental start_from_accumulators(Graph graph, const std::vector<ir::Declaration>& inputs) {
  if (fuse_sparse_affine(graph) == 0) return {};
  // A table is known by its node, however often it was written out.
  do {
    graph = without_dead_nodes(graph);
  } while (merge_common_subexpressions(graph) > 0);
  Cutter cutter(graph);
  for (const ir::Declaration& input : inputs) cutter.add_input(input.name);
  return cutter.finish();
}

}  // namespace ingot::passes
