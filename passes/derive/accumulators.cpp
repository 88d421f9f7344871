// Cuts an inference graph at the sparse products of its inputs. One derived entry goes on from their sums,
// and another makes those. The graph is taken as it was written, so that the accumulators' types depend on no
// optional pass.
#include "passes/derive/accumulators.hpp"

#include "passes/fuse/phases.hpp"
#include "passes/graph/sparse.hpp"
#include "passes/manager.hpp"

namespace ingot::passes {

namespace {

// A table, and the dtype in which its rows are summed.
struct Table {
  NodeId node = no_node;
  DType sums = DType::f32;

  friend bool operator==(const Table&, const Table&) = default;
  friend bool operator<(const Table& a, const Table& b) {
    return std::pair(a.node, a.sums) < std::pair(b.node, b.sums);
  }
};

// A sparse product that an accumulator can stand for.
struct Product {
  std::string input;
  Value value;
  Value biased{};  // its only reader, if that adds a bias
  Value bias{};

  [[nodiscard]] Table table() const { return {value.operand(1).id(), value.dtype()}; }
};

using Products = std::map<NodeId, Product>;

void find_bias(Product& product, Value sum, Value term, const std::vector<bool>& prepared) {
  if (term.is(OpId::broadcast)) term = term.operand(0);
  const Dim& columns = product.value.size(-1);
  if (!prepared[term.id()] || term.size(-1) != columns || count(term.shape()) != columns) return;
  product.biased = sum;
  product.bias = term;
}

Products find_products(Graph& graph) {
  const std::vector<bool> prepared = depends_on_parameters_alone(graph);
  const Readers readers(graph);
  Products products;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    if (x.is(OpId::sparse_product) && x.arity() == 2 && prepared[x.operand(1).id()]) {
      if (const Value input = input_behind(x.operand(0))) products[id] = {input.as<attr::Argument>().name, x};
    }
    for (Index side = 0; side < 2 && x.is(OpId::add); ++side) {
      const auto product = products.find(x.operand(side).id());
      if (product != products.end() && readers.single(x.operand(side)))
        find_bias(product->second, x, x.operand(1 - side), prepared);
    }
  }
  return products;
}

// Each table's bias. It is in the accumulator only where all of the table's products add the same one.
std::map<Table, Value> common_biases(const Products& products) {
  std::map<Table, Value> biases;
  for (const auto& [id, product] : products) {
    Value& bias = biases.emplace(product.table(), product.bias).first->second;
    if (bias != product.bias) bias = {};
  }
  return biases;
}

class Cutter {
 public:
  Cutter(Graph& graph, CompiledEntry& entry)
      : graph_(graph),
        entry_(entry),
        types_(entry.accumulators.types),
        products_(find_products(graph)),
        biases_(common_biases(products_)) {}

  void add_input(const std::string& input) {
    std::set<Table> fed;
    for (const auto& [id, product] : products_) {
      if (product.input == input) fed.insert(product.table());
    }
    if (fed.empty()) return;
    const std::vector<Table> tables(fed.begin(), fed.end());
    const auto [number, is_new] = type_numbers_.emplace(tables, types_.size());
    if (is_new) add_type(tables);
    AccumulatorType& type = types_[number->second];
    type.inputs.push_back(input);
    for (const auto& [id, product] : products_) {
      if (product.input != input) continue;
      const Index offset = type.offsets[std::ranges::find(tables, product.table()) - tables.begin()];
      cuts_[biases_[product.table()] ? product.biased.id() : id] = {input, offset, type.bytes};
    }
  }

  std::vector<DerivedEntry> finish() {
    if (types_.empty()) return {};
    Graph next;
    Values images;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.node(id);
      const auto cut = cuts_.find(id);
      images.push_back(cut == cuts_.end() ? next.copy_over(node, images) : read(next, node, cut->second));
    }
    next.results = graph_.results;
    for (Result& result : next.results) result.node = images[result.node].id();
    graph_.results = sums_;
    return {{{Signature::infer, std::string(Accumulators::infer)}, without_dead_nodes(next)},
            {{Signature::infer, std::string(Accumulators::update), {}, false}, without_dead_nodes(graph_)}};
  }

 private:
  // Where a value lies in an input's accumulators.
  struct Cut {
    std::string input;
    Index offset = 0;
    Index row_bytes = 0;
  };

  void add_type(const std::vector<Table>& tables) {
    AccumulatorType& type = types_.emplace_back();
    type.features = graph_[tables[0].node].size(0).fixed();
    for (const Table& summed : tables) {
      const Value table = graph_[summed.node];
      const Type sums{summed.sums, {table.size(1)}};
      type.offsets.push_back(type.bytes);
      type.bytes += WorkspaceNeeds::aligned(sums.bytes().fixed());
      type.features = std::min(type.features, table.size(0).fixed());

      graph_.origin = table.node().origin;
      const Value bias = biases_[summed];
      const Value start = bias ? reshape(bias, sums.shape) : splat(graph_, sums, Number{});
      const std::string name = fmt::format("table{}", sums_.size());
      const Value features =
          argument(graph_, Role::input, name + ".features", {DType::i32, {batch_up_to(default_max_batch)}});
      sums_.push_back({Role::output, name + ".sums", feature_sums(features, table, start).id()});
    }
  }

  Value read(Graph& graph, const Node& node, const Cut& cut) {
    graph.origin = node.origin;
    Type rows = node.type;
    const auto element = element_bytes(rows.dtype);
    const Dim columns = std::exchange(rows.shape.back(), cut.row_bytes / element);
    std::string name = fmt::format("{}.{}", cut.input, name_of(rows.dtype));
    while (find(entry_.inputs, name) != nullptr) name += '_';
    entry_.accumulators.stand_ins[name] = cut.input;
    const Value all = argument(graph, Role::input, name, rows);
    return slice(all, all.rank() - 1, cut.offset / element, columns);
  }

  Graph& graph_;
  CompiledEntry& entry_;
  std::vector<AccumulatorType>& types_;
  Products products_;
  std::map<Table, Value> biases_;
  std::vector<Result> sums_;  // a result for each table of each type
  std::map<std::vector<Table>, std::size_t> type_numbers_;
  std::map<NodeId, Cut> cuts_;
};

// Which inputs get accumulators must not depend on what is faster.
const Pass make_sparse_products{"make-sparse-products", "", &sweep<sum_active_rows>};

std::vector<DerivedEntry> derive_entries(const Graph& as_written, CompiledEntry& entry) {
  Graph graph = as_written;
  Manager manager;
  // A table is known by its node, however often it was written out.
  if (manager.run(make_sparse_products, graph) > 0) manager.run(merge_common_subexpressions, graph);
  Cutter cutter(graph, entry);
  for (const Declaration& input : entry.stream ? std::vector<Declaration>{} : entry.inputs)
    cutter.add_input(input.name);
  note_obstacles(graph, entry);
  return cutter.finish();
}

}  // namespace

Value input_behind(Value indices) {
  if (!indices.is(OpId::checked)) return {};
  Value x = indices.operand(1);
  if (x.is(OpId::cast)) x = x.operand(0);
  if (!x.is(OpId::where)) return {};
  x = x.operand(1);
  while (x.is(OpId::cast) && is_integer(x.operand(0).dtype()) &&
         size_of(x.operand(0).dtype()) < size_of(x.dtype())) {
    x = x.operand(0);
  }
  return x.is_argument(Role::input) ? x : Value{};
}

extern const Pass derive_accumulators{"derive-accumulators",
                                      "Derives the entries that keep the sums of an input's sparse products "
                                      "between calls, and infer from them.",
                                      derive_entries, Pass::required};

}  // namespace ingot::passes
