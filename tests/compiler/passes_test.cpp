// Each pass on the Graph: what it makes of a pattern, with equal values and gradients, and what it leaves
// alone.
#include "ir/build.hpp"
#include "ir/gradient.hpp"
#include "ir/print.hpp"
#include "ir/schedule.hpp"
#include "passes/manager.hpp"
#include "passes/rewrites.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"
#include "tests/support/values.hpp"

namespace ingot::test {
namespace {

using ir::Role;

const std::string declarations = R"(
  a: f32[batch,4]; b: f32[batch,4]; c: f32[batch,2]; seq: f32[batch,3,4]; line: f32[4];
  w: f32[4,4]; w8: f32[8,4]; w10: f32[10,4]; stack: f32[2,4,4];
  slots: i32[batch,4]; bucket: i32[batch]; bytes: i8[batch,4]; table: i8[4,4]; row: i32[1]; state cache: f32[5,4];
  def cell(h, x, u) -> next { next = tanh(add(h, matmul(x, u))); }
  def recurrent(h, x, u) -> next { next = tanh(matmul(add(h, x), u)); }
)";

// Adds to the results each output's gradient for each float argument.
Tensors values_and_gradients(const ir::Module& module, ir::Graph graph) {
  const ir::NodeId size = graph.size();
  for (const ir::Result& result : std::vector(graph.results)) {
    const ir::Value y = graph[result.node];
    for (ir::NodeId id = 0; id < size && result.role == Role::output && ir::is_real(y.dtype()); ++id) {
      if (!graph[id].is("argument") || !ir::is_real(graph[id].dtype())) continue;
      const ir::Value gradient = gradients(y, ir::elementwise("cos", {y}), {graph[id]})[0];
      graph.results.push_back(
          {Role::input_grad, result.name + " by " + graph[id].attributes().text, gradient.id()});
    }
  }
  return results_of(graph, random_data(module, 5, 1), true);
}

// The results as expressions, with "checked" for indices and the check of their range.
std::string outline(const ir::Graph& graph) {
  std::string text = to_expressions(graph);
  for (std::size_t at = 0; (at = text.find("checked(")) != std::string::npos;) {
    const std::size_t open = text.find('(', at);
    std::size_t end = open + 1;
    for (int depth = 1; depth > 0; ++end) depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
    text.erase(open, end - open);
  }
  return text;
}

// One pass, after those that must prepare the graph for it.
class Pass {
 public:
  explicit Pass(std::string_view name, std::vector<std::string_view> earlier = {})
      : name_(name), earlier_(std::move(earlier)) {}

  // Gives the new graph's outline, once its values and gradients have been compared with the old one's.
  [[nodiscard]] std::string rewritten(const std::string& before) const {
    CAPTURE(before);
    const ir::Module module = module_of(declarations + before);
    ir::Graph graph = prepared(module);
    CHECK(passes::Manager({}).run(name_, graph) > 0);
    CHECK_THAT(difference(values_and_gradients(module, module.entries[0].graph),
                          values_and_gradients(module, graph), 1e-5),
               Catch::Matchers::Equals(""));
    return outline(graph);
  }

  // `after` shows no attributes.
  void turns(const std::string& before, const std::string& after) const {
    CAPTURE(before);
    CHECK(rewritten(before) == after);
  }

  void leaves(const std::string& near_miss) const {
    CAPTURE(near_miss);
    ir::Graph graph = prepared(module_of(declarations + near_miss));
    CHECK(passes::Manager({}).run(name_, graph) == 0);
  }

 private:
  [[nodiscard]] ir::Graph prepared(const ir::Module& module) const {
    ir::Graph graph = module.entries[0].graph;
    passes::Manager manager({});
    if (name_ != "remove-trivial-nodes") manager.run("remove-trivial-nodes", graph);
    for (const std::string_view pass : earlier_) manager.run(pass, graph);
    return graph;
  }

  std::string_view name_;
  std::vector<std::string_view> earlier_;
};

TEST_CASE("remove-trivial-nodes") {
  const Pass pass("remove-trivial-nodes");
  pass.turns("y = identity(exp(a))", "y = exp(a)");
  pass.turns("y = where(constant(value=false, dtype=bool), a, b)", "y = b");
  pass.turns("y = sum(slice(a, stop=0), axes=[1])", "y = reshape(0)");
  pass.turns("y = where(lt(a, b), a, b)", "y = where(lt(a, b), a, b)");
}

TEST_CASE("merge-common-subexpressions") {
  const Pass pass("merge-common-subexpressions");
  pass.turns("y = add(exp(a), exp(a))", "y = add(exp(a), exp(a))");
  pass.leaves("y = add(exp(a), exp(b))");
  pass.leaves("y = add(slice(a, stop=2), slice(a, start=2))");
  pass.leaves("y = add(slice(a, stop=2), slice(a, step=2))");
  pass.leaves("y1 = mul(a, 0.0); y2 = mul(a, -0.0)");
  Pass("merge-common-subexpressions", {"merge-common-subexpressions"})
      .leaves("y = sub(rand(shape=[4]), rand(shape=[4]))");
}

TEST_CASE("fold-constants") {
  const Pass pass("fold-constants");
  pass.turns("y = mul(a, add(1, 2))", "y = mul(a, 3)");
  pass.turns("y = mul(line, square(constant(value=[1,2,3,4])))", "y = mul(line, 1,4,9,16)");
  pass.leaves("y = exp(line)");
  pass.leaves("y = broadcast(constant(value=[[1,2]]), shape=[1000,2])");
}

TEST_CASE("simplify-algebra") {
  const Pass pass("simplify-algebra", {"fold-constants"});
  pass.turns("y = div(add(0, mul(a, 1)), 1)", "y = a");
  pass.turns("y = neg(mul(2, mul(a, 3)))", "y = mul(a, -6)");
  pass.turns("y = add(a, neg(b))", "y = sub(a, b)");
  pass.turns("y = pow(a, 3)", "y = mul(mul(a, a), a)");
  pass.turns("y = where(lt(a, b), a, a)", "y = a");
  pass.turns("y = max(relu(a), axes=[1], keepdims=true)", "y = relu(max(a))");
  pass.turns("other: f32[4]; y = add(add(a, line), add(b, other))",
             "y = add(add(a, broadcast(add(reshape(line), reshape(other)))), b)");
  pass.leaves("other: f32[4]; y1 = add(a, line); y2 = add(y1, add(b, other))");
  pass.leaves("y = add(add(a, line), add(b, exp(a)))");
  pass.leaves("y = sub(0, a)");
  pass.leaves("y = div(1, a)");
  pass.leaves("y = mul(a, 0)");
  pass.leaves("y = sub(a, a)");
  pass.leaves("y = mul(mul(a, 1e30), 1e30)");
  pass.leaves("y1 = relu(a); y2 = max(y1, axes=[1])");
}

TEST_CASE("simplify-views") {
  const Pass pass("simplify-views");
  pass.turns("y = transpose(transpose(seq))", "y = seq");
  pass.turns("y = transpose(transpose(stack, perm=[1,0,2]), perm=[0,2,1])", "y = transpose(stack)");
  pass.turns("y = slice(slice(w10, axis=0, start=8, step=-2), axis=0, start=1, step=2)", "y = slice(w10)");
  pass.turns("y = slice(concat(a, b, c), start=4, stop=8)", "y = b");
  pass.turns("y = slice(concat(a, b, c), start=5)", "y = concat(slice(b), c)");
  pass.turns("y = concat(a, concat(b, c))", "y = concat(a, b, c)");
  pass.turns("y = slice(lt(a, b), stop=1)", "y = lt(slice(a), slice(b))");
  pass.leaves("y = slice(slice(w, axis=0, stop=2), axis=1, stop=2)");
  pass.leaves("y = slice(concat(a, b), step=3)");
  pass.leaves("y = concat(w8, concat(w, w, axis=0), axis=1)");
  pass.leaves("y1 = exp(a); y2 = slice(y1, stop=1)");
}

TEST_CASE("sink-views") {
  const Pass pass("sink-views");
  pass.turns("y = relu(transpose(exp(seq)))", "y = transpose(relu(exp(seq)))");
  pass.turns("y = sum(transpose(exp(stack), perm=[1,2,0]), axes=[0,2], keepdims=true)",
             "y = transpose(sum(exp(stack)))");
  pass.turns("y = relu(reshape(exp(seq), shape=[batch,12]))", "y = reshape(relu(exp(seq)))");
  pass.turns("y = gather(transpose(exp(w)), row, axis=0)",
             "y = transpose(gather(transpose(broadcast(reshape(where(lt(checked, 0), add(checked, 4), "
             "checked)))), exp(w)))");
  pass.leaves("y = add(transpose(broadcast(exp(line), shape=[4,4])), line)");
  pass.leaves("y = add(transpose(exp(w)), w)");
  pass.leaves("y = relu(transpose(w))");
  pass.leaves("y = gather(transpose(exp(w)), bucket, axis=0)");
}

TEST_CASE("copy-strided-broadcasts") {
  const Pass pass("copy-strided-broadcasts");
  pass.turns("y = mul(seq, transpose(slice(w, start=0, stop=3)))",
             "y = mul(seq, broadcast(identity(reshape(transpose(slice(w))))))");
  pass.leaves("y = mul(seq, slice(w, axis=0, start=0, stop=3))");
  pass.leaves("y = mul(stack, transpose(w))");
}

TEST_CASE("fuse-pairwise-concat") {
  const Pass pass("fuse-pairwise-concat");
  pass.turns("y = concat(pairwise_mul(a), pairwise_mul(b), pairwise_mul(c))",
             "y = concat(mul(slice(a), slice(a)), mul(slice(b), slice(b)), mul(slice(c), slice(c)))");
  pass.leaves("y = concat(pairwise_mul(a), b)");
}

TEST_CASE("exchange-select-elementwise") {
  const Pass pass("exchange-select-elementwise");
  pass.turns("y = select(add(a, b), bucket, buckets=2)", "y = add(select(a, checked), select(b, checked))");
  pass.turns("y = select(silu(a), bucket, buckets=2)",
             "y = mul(select(a, checked), sigmoid(select(a, checked)))");
  pass.turns(
      "y = select(mul(add(a, line), slice(c, stop=1)), bucket, buckets=2)",
      "y = mul(add(select(a, checked), select(broadcast(reshape(line)), checked)), broadcast(slice(c)))");
  pass.leaves("y1 = add(a, b); y2 = select(y1, bucket, buckets=2)");
  pass.leaves("y = select(softmax(a), bucket, buckets=2)");
}

TEST_CASE("exchange-concat-unary") {
  const Pass pass("exchange-concat-unary");
  pass.turns("y = relu(concat(a, b, c))", "y = concat(relu(a), relu(b), relu(c))");
  pass.turns("y = silu(concat(a, c))", "y = concat(mul(a, sigmoid(a)), mul(c, sigmoid(c)))");
  pass.leaves("y1 = concat(a, b); y2 = relu(y1)");
  pass.leaves("y = add(concat(c, c), a)");
  pass.leaves("y = softmax(concat(a, b))");
}

TEST_CASE("slice-matmul-concat") {
  const Pass pass("slice-matmul-concat");
  pass.turns("y = matmul(concat(a, c, b), w10)",
             "y = add(add(matmul(a, slice(w10)), matmul(c, slice(w10))), matmul(b, slice(w10)))");
  pass.turns("y = dense(concat(a, c), size=3, bias=false)",
             "y = add(matmul(a, slice(transpose(y.weight))), matmul(c, slice(transpose(y.weight))))");
  pass.turns("y = matmul(concat(c, c, a), w8)",
             "y = add(matmul(concat(c, c), slice(w8)), matmul(a, slice(w8)))");
  pass.turns("y = matmul(concat(multi_hot(slots, size=2), c), w)",
             "y = add(matmul(multi_hot(checked), slice(w)), matmul(c, slice(w)))");
  pass.leaves("y = matmul(concat(c, c), w)");
  pass.leaves("y1 = concat(a, b); y2 = matmul(y1, w8)");
  pass.leaves("y = matmul(concat(w, w8, axis=0), w)");
}

TEST_CASE("fuse-sparse-affine") {
  const Pass pass("fuse-sparse-affine");
  pass.turns("y = add(matmul(multi_hot(sub(slots, 1), size=8), w8), line)",
             "y = add(sparse_product(checked, w8), broadcast(reshape(line)))");
  pass.turns("y = dense(multi_hot(slots, a, size=8), size=3, bias=false)",
             "y = sparse_product(checked, transpose(y.weight), a)");
  pass.leaves("y = matmul(relu(multi_hot(slots, size=8)), w8)");
  // Repeated indices add their values, which must wrap before they are widened.
  pass.leaves("y = matmul(multi_hot(slots, bytes, size=4), table, dtype=i32)");
}

TEST_CASE("fuse-sparse-activation") {
  const Pass pass("fuse-sparse-activation", {"fold-constants", "fuse-sparse-affine"});
  const std::string layer = "layer = add(matmul(multi_hot(slots, size=8), w8), line);";
  pass.turns(layer + "y = relu(layer)",
             "y = keep(relu(add(sparse_product(checked, w8), broadcast(reshape(line)))))");
  const std::string clipped = "keep(clamp(add(sparse_product(checked, w8), broadcast(reshape(line))), 0, 1))";
  pass.turns(layer + "y = screlu(layer)", "y = mul(" + clipped + ", " + clipped + ")");
  pass.leaves(layer + "y1 = relu(layer); y2 = neg(layer)");
  pass.leaves(layer + "y = mul(layer, a)");
}

TEST_CASE("fuse-select-matmul") {
  const Pass pass("fuse-select-matmul");
  pass.turns("y = select(matmul(a, w), bucket, buckets=2)",
             "y = routed_product(checked, a, transpose(reshape(w)))");
  pass.turns("y = select(matmul(a, w), bucket, buckets=4)",
             "y = sum(mul(a, gather(broadcast(reshape(checked)), transpose(w))))");
  Pass("fuse-select-matmul", {"exchange-select-elementwise"})
      .turns("d = dense(a, size=6); y = select(d, bucket, buckets=2)",
             "y = add(routed_product(checked, a, transpose(reshape(transpose(d.weight)))), "
             "select(broadcast(reshape(d.bias)), checked))");
  pass.leaves("y1 = matmul(a, w); y2 = select(y1, bucket, buckets=2)");
}

TEST_CASE("skip-causal-half") {
  const Pass pass("skip-causal-half");
  const std::string heads = "q: f32[batch,2,70,3]; k: f32[2,70,3]; v: f32[70,2]; weights: f32[batch,1,1,70];";
  for (const char* attention :
       {"y = attention(q, k, v, causal=true)", "y = attention(q, k, v, gt(weights, 0), causal=true)"})
    CHECK(pass.rewritten(heads + attention).starts_with("y = concat(matmul(softmax(where("));
  pass.leaves(heads + "y = attention(q, k, v)");
  pass.leaves(heads + "y = attention(q, k, v, gt(weights, 0))");
  pass.leaves("y = attention(seq, seq, seq, causal=true)");
}

TEST_CASE("fold-linear") {
  const Pass pass("fold-linear", {"fold-constants"});
  pass.turns(
      "y = mul(linear_combination(neg(a), linear_combination(a, b, weights=[2,3]), weights=[5,7]), 0.5)",
      "y = linear_combination(a, a, b)");
  pass.turns("y = abs_pow(sub(a, b), power=2.5)", "y = power_error(a, b)");
  pass.turns("y = add(line, matmul(a, w))", "y = affine(a, w, broadcast(reshape(line)))");
  pass.leaves("y1 = linear_combination(a, b, weights=[2,3]); y2 = mul(y1, 2)");
  pass.leaves("y = abs_pow(add(a, b), power=2.5)");
  pass.leaves("y = add(matmul(a, w), b)");
}

TEST_CASE("expand-for-gradient and expand-composites") {
  Pass("expand-for-gradient").turns("y = power_error(a, b, power=3)", "y = pow(abs(sub(a, b)), 3)");
  Pass("expand-for-gradient").leaves("y = softmax(a)");
  const std::string shifted = "sub(a, broadcast(where(eq(max(a), -inf), 0, max(a))))";
  Pass("expand-composites")
      .turns("y = log_softmax(a)",
             "y = sub(" + shifted + ", broadcast(log(maximum(sum(exp(" + shifted + ")), 1))))");
  Pass("expand-composites").leaves("y = exp(a)");
}

TEST_CASE("move-out-of-loops") {
  const Pass pass("move-out-of-loops", {"expand-for-gradient"});
  pass.turns("s = scan(a, seq, w, function=cell); y = identity(s.next)",
             "y = last(scan(loop(), carry(loop(), a), tanh(add(carry(loop(), a), "
             "reshape(step(loop(), contract(reshape(seq), reshape(reshape(w)))))))), carry(loop(), a))");
  pass.leaves("s = scan(a, seq, w, function=recurrent); y = identity(s.next)");
}

TEST_CASE("lower-thin-products") {
  const Pass pass("lower-thin-products", {"expand-for-gradient"});
  pass.turns("y = matmul(line, line)", "y = reshape(sum(mul(line, line)))");
  pass.leaves("y = matmul(a, w)");
  pass.turns("x: f32[batch,32]; few: f32[4,32]; y = matmul(x, transpose(few))",
             "y = reshape(reshape(sum(mul(broadcast(transpose(reshape(x))), "
             "broadcast(transpose(reshape(transpose(few))))))))");
  pass.leaves("x: f32[batch,32]; few: f32[32,4]; y = matmul(x, few)");
  pass.leaves("x: f32[batch,32]; more: f32[5,32]; y = matmul(x, transpose(more))");
}

TEST_CASE("split-concat-readers and place-concat-operands") {
  Pass("split-concat-readers")
      .turns("y = add(concat(c, c), a)", "y = concat(add(c, slice(a)), add(c, slice(a)))");
  Pass("split-concat-readers").leaves("y1 = concat(c, c); y2 = add(y1, a)");
  Pass("place-concat-operands").turns("y = concat(exp(a), b)", "y = concat(exp(a), b)");
  Pass("place-concat-operands", {"fuse-pairwise-concat"})
      .leaves("y = concat(pairwise_mul(a), pairwise_mul(b))");
}

TEST_CASE("split-gradient-sums") {
  const ir::Module module = module_of("w: f32[4]; loss = add(sum(sin(w)), sum(exp(w)))");
  ir::Graph graph = module.entries[0].graph;
  passes::Manager manager({});
  manager.run("remove-trivial-nodes", graph);
  CHECK(manager.run("split-gradient-sums", graph) == 0);
  passes::differentiate(graph, module.params, {});
  const Data data = random_data(module, 1, 1);
  const Tensors before = results_of(graph, data, true);
  CHECK(manager.run("split-gradient-sums", graph) == 1);
  CHECK(std::ranges::count(graph.results, Role::param_grad, &ir::Result::role) == 2);
  CHECK_THAT(difference(before, results_of(graph, data, true), 1e-6), Catch::Matchers::Equals(""));
}

TEST_CASE("update-state-in-place") {
  const Pass pass("update-state-in-place");
  const std::string update = "more = scatter_add(cache, row, reshape(line, shape=[1,4])); next cache = more;";
  pass.turns(update,
             "cache = scatter_add(broadcast(reshape(where(lt(checked, 0), add(checked, 5), checked))), "
             "reshape(line), cache)");
  pass.leaves(update + "y = sum(cache)");
  CHECK(pass.rewritten("more = scatter(cache, row, reshape(line, shape=[1,4])); next cache = more;")
            .starts_with("cache = scatter("));
  pass.leaves("more = scatter(cache, row, slice(cache, axis=0, stop=1)); next cache = more;");
}

}  // namespace
}  // namespace ingot::test
