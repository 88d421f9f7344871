// Each op's gradient, and the gradient of that, against central differences in f64.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "compiler/pipeline.hpp"
#include "ir/ops/op.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"
#include "tests/support/values.hpp"

namespace ingot::test {
namespace {

using ir::Role;

// The operands that the table's rows may use.
const std::map<std::string, std::string> floats = {{"a", "[batch,4]"},       {"b", "[batch,4]"},
                                                   {"column", "[batch,1]"},  {"line", "[4]"},
                                                   {"shift", "[4]"},         {"w", "[4,3]"},
                                                   {"table", "[5,4]"},       {"seq", "[batch,3,4]"},
                                                   {"other", "[batch,3,4]"}, {"image", "[batch,4,5,4]"},
                                                   {"filters", "[4,2,2,3]"}, {"taps", "[4,3,2]"}};
const std::string others = R"(
  pick: i32[batch]; picks: i32[batch,4]; mask: bool[batch,4];
  def cell(h, x, u) -> next, out { next = tanh(add(mul(h, u), x)); out = mul(next, h); }
  def outer(h, x) -> next { in = scan(h, x, h, function=cell); next = add(in.next, sum(in.out, axes=[1])); }
  def halve(x) -> next, more { next = sin(mul(x, 0.5)); more = gt(max(abs(next)), 0.2); }
  is_up = gt(sum(b), 0);
  def grow(x) -> out { out = exp(x); }
  eye = constant(value=[[3,0,0],[0,3,0],[0,0,3]], dtype=f64);
  def twice(x) -> out { p: f64[4]; out = mul(mul(x, p), x); }
)";

const std::vector<std::string> unary = {
    "identity", "neg",      "abs",    "sign",      "square",     "exp",         "exp2",        "expm1",
    "sin",      "cos",      "sinh",   "cosh",      "tanh",       "erf",         "floor",       "ceil",
    "trunc",    "round",    "relu",   "crelu",     "screlu",     "silu",        "sqrrelu",     "sigmoid",
    "gelu",     "softplus", "real",   "gelu_tanh", "leaky_relu", "imag",        "conj",        "sum",
    "mean",     "max",      "min",    "logsumexp", "softmax",    "log_softmax", "sum_squares", "pairwise_mul",
    "atan",     "asinh",    "cumsum", "sort"};
const std::vector<std::string> on_positive = {"reciprocal", "sqrt", "rsqrt", "log", "log2", "log1p"};
const std::vector<std::string> binary = {"add", "sub", "mul", "maximum", "minimum", "squared_error", "atan2"};

// Each defines y.
const std::vector<std::string> written_out = {
    "y = tan(mul(a, 0.5))",
    "y = asin(mul(sin(a), 0.9))",
    "y = acos(mul(sin(a), 0.9))",
    "y = atanh(mul(sin(a), 0.9))",
    "y = acosh(add(exp(a), 1.5))",
    "y = mul(sort(seq, axis=1, descending=true), other)",
    "t = top_k(a, k=2); y = mul(t.values, column)",
    R"(y = einsum(seq, w, other, equation="bik,kj,bjl->bil"))",
    "y = solve(add(tanh(matmul(seq, w)), eye), other)",
    "y = det(matmul(seq, w))",
    "y = cholesky(add(matmul(seq, transpose(seq)), eye))",
    "y = irfft(mul(rfft(a), rfft(b)), size=4)",
    "y = irfft(rfft(table), size=7)",
    "y = conv_transpose(image, filters, line, groups=2, stride=[2,1], padding=[0,1], output_padding=[1,0])",
    "t = sin(mul(a, b)); y = jvp(t, a, b)",
    "t = sin(mul(a, b)); y = vjp(t, a, b)",
    "t = sin(matmul(a, w)); y = jacobian(t, a)",
    "t = sin(matmul(table, line)); y = jacobian(t, line)",
    "t = sum(sin(matmul(a, w)), axes=[1]); y = hessian(t, a)",
    "f = if(is_up, a, then=grow, else=twice); y = mul(f.out, b)",
    "f = if(not(is_up), a, then=grow, else=twice); y = mul(f.out, b)",
    "s = while(a, function=halve, max_steps=9); y = mul(s.next, b)",
    "s = scan(mul(a, 0.1), function=grow, steps=2); y = mul(s.out, b)",
    "y = abs_pow(a, power=2.5)",
    "y = cast(a, dtype=f64)",
    "y = dropout(a, rate=0.4)",
    "y = div(a, exp(line))",
    "y = rem(mul(a, 3), exp(line))",
    "y = pow(exp(a), line)",
    "y = pow(a, 3)",
    "y = fma(a, line, column)",
    "y = clamp(a, line, b)",
    "y = linear_combination(a, line, column, weights=[2, -1, 0.5])",
    "y = where(mask, a, line)",
    "y = reshape(seq, shape=[batch,2,6])",
    "y = mul(transpose(image, perm=[0,2,3,1]), line)",
    "y = mul(broadcast(a, shape=[batch,3,4], dims=[0,2]), seq)",
    "y = slice(seq, start=3, stop=0, step=-2)",
    "y = mul(concat(column, slice(a, start=2), column), b)",
    "y = pad(seq, low=[0,1,2], high=[0,2,0], value=1)",
    "y = mul(tile(slice(a, stop=2), reps=[1,2]), b)",
    "y = gather(table, picks)",
    "y = gather(seq, constant(value=[2,0,-1], dtype=i32), axis=1)",
    "y = take_along_axis(a, picks)",
    "y = scatter_add(table, pick, a)",
    "y = scatter(table, pick, a)",
    "y = scatter(seq, constant(value=[1,-2,0], dtype=i32), other, axis=1)",
    "y = norm(seq, axes=[1])",
    "y = log(sub(1, sigmoid(a)))",
    "y = log2(take_along_axis(softmax(a), picks))",
    "y = matmul(multi_hot(sub(picks, 1), a, size=5), table)",
    "y = select(a, pick, buckets=2)",
    "y = max(seq, axes=[0,2], keepdims=true)",
    "y = mean(seq, axes=[0])",
    "y = matmul(seq, w)",
    "y = matmul(seq, transpose(other))",
    "y = matmul(a, line)",
    "y = matmul(line, w)",
    "y = gemm(w, table, slice(transpose(table), stop=1, axis=0), transpose_a=true, transpose_b=true, "
    "alpha=2, beta=3)",
    "y = dense(seq, size=2)",
    "y = conv(image, filters, line, groups=2, stride=[2,1], padding=1, dilation=[2,1])",
    "y = conv(seq, taps, stride=2)",
    "y = max_pool(image, size=3, stride=2, padding=1)",
    "y = avg_pool(image, size=[2,3], stride=1, padding=1)",
    "y = softmax(a, mask, axis=0)",
    "y = where(mask, log_softmax(a, mask), 0)",
    "y = layer_norm(seq, line, shift)",
    "y = rms_norm(image, line, shift, axis=1)",
    "y = batch_norm(image)",
    "y = attention(seq, other, mul(seq, line), causal=true)",
    "y = power_error(a, line, power=2.6)",
    "y = cross_entropy(a, pick)",
    "y = cross_entropy(a, pick, ignore=0)",
    "y = cross_entropy(a, b)",
    "t = sin(mul(a, b)); y = grad(t, a)",
    "f = call(a, function=twice); y = mul(f.out, b)",
    "s = scan(a, seq, line, function=cell); y = add(s.next, sum(s.out, axes=[1]))",
    "s = scan(a, seq, b, function=cell, reverse=true); y = mul(s.out, other)",
    "s = scan(a, image, function=outer); y = identity(s.next)"};

// Each is a complex value of z and v.
const std::vector<std::string> on_complex = {"mul(z, conj(v))",
                                             "div(z, exp(v))",
                                             "sub(square(z), neg(v))",
                                             "add(cast(abs(z), dtype=c128), mean(v))",
                                             "matmul(z, complex(w, square(w)))",
                                             "add(log(z), log1p(v))",
                                             "mul(sqrt(z), rsqrt(v))",
                                             "tanh(mul(z, 0.5))",
                                             "ifft(mul(fft(z), v))",
                                             "where(mask, z, v)"};

// Their results have no derivative, or by definition not the true one. tests/custom has `custom`.
const std::set<std::string_view> exempt = {"eq",
                                           "ne",
                                           "lt",
                                           "le",
                                           "gt",
                                           "ge",
                                           "argmax",
                                           "argsort",
                                           "stop_gradient",
                                           "clamp_pass_through",
                                           "fake_quantize",
                                           "custom"};

std::vector<std::string> table() {
  std::vector<std::string> rows = written_out;
  for (const std::string& op : unary) rows.push_back("y = " + op + "(a)");
  for (const std::string& op : on_positive) rows.push_back("y = " + op + "(exp(a))");
  for (const std::string& op : binary) rows.push_back("y = " + op + "(column, line)");
  for (const std::string& value : on_complex)
    rows.push_back("z = complex(a, b); v = complex(line, shift); r = " + value +
                   "; y = mul(real(r), imag(r))");
  return rows;
}

// The sine gives each element its own upstream gradient, and a linear op a second derivative.
ir::Module with_loss(const std::string& row, int order) {
  std::string text = others + row + "; first = sum(sin(y));";
  std::string loss = order == 1 ? "identity(first)" : "mul(first, 0)";
  for (const auto& [name, shape] : floats) {
    text += fmt::format("{}: f64{};", name, shape);
    if (order == 2) loss = fmt::format("add({}, sum(sin(grad(first, {}))))", loss, name);
  }
  return module_of(text + "loss = " + loss);
}

// Compares each gradient with the loss's slope in a random direction.
void check_gradients(const ir::Module& module) {
  constexpr double step = 1e-6;
  const ir::Graph graph = compiler::reference_graph(module, module.entries[0], true);
  const Data data = random_data(module, 3, 1);
  const Data directions = random_data(module, 3, 2);
  const Tensors results = results_of(graph, data, true);
  const ir::Graph& forward = module.entries[0].graph;
  for (ir::NodeId id = 0; id < forward.size(); ++id) {
    const auto* argument = std::get_if<ir::attr::Argument>(&forward.node(id).attributes);
    if (argument == nullptr) continue;
    const auto gradient =
        results.find({argument->role == Role::param ? Role::param_grad : Role::input_grad, argument->name});
    if (gradient == results.end()) continue;
    const Key key{argument->role, argument->name};
    const ir::Tensor& direction = directions.tensors.at(key);
    const auto loss_at = [&](double distance) {
      Data moved = data;
      for (Index i = 0; ir::Number & x : moved.tensors.at(key).elements)
        x = ir::Number::from_real(x.real() + distance * direction.as_double(i++), DType::f64);
      return results_of(forward, moved, true).at({Role::output, "loss"}).as_double(0);
    };
    double slope = 0;
    for (Index i = 0; i < std::ssize(direction.elements); ++i)
      slope += gradient->second.as_double(i) * direction.as_double(i);
    INFO("along " << argument->name);
    CHECK(slope == Approx((loss_at(step) - loss_at(-step)) / (2 * step)).epsilon(1e-5).margin(1e-7));
  }
}

TEST_CASE("gradients match finite differences, to the second order") {
  const std::string row = GENERATE(from_range(table()));
  const int order = GENERATE(1, 2);
  CAPTURE(row, order);
  check_gradients(with_loss(row, order));
}

TEST_CASE("every op on floats is in the table of finite differences") {
  std::string text;
  for (const std::string& row : table()) text += json_of(row);
  for (const ir::OpGroup& group : ir::op_table()) {
    for (const ir::Op& op : group.ops) {
      if (op.build == nullptr || op.arguments.empty() || (op.accepts & ir::reals) == 0) continue;
      CAPTURE(op.name);
      CHECK((text.find(fmt::format(R"("op": "{}")", op.name)) == std::string::npos) ==
            exempt.contains(op.name));
    }
  }
}

TEST_CASE("gradients at kinks, at ties and through the straight-through ops are as the format says") {
  using Numbers = std::vector<double>;
  const auto [value, expected] = GENERATE(Catch::Generators::table<std::string, Numbers>({
      {"relu(x)", {0, 0, 1, 1, 1}},
      {"abs(x)", {-1, 0, 1, 1, 1}},
      {"clamp(x, 0, 2)", {0, 0, 1, 0, 0}},
      {"crelu(x)", {0, 0, 0, 0, 0}},
      {"maximum(x, 1)", {0, 0, 0.5, 1, 1}},
      {"minimum(1, x)", {1, 1, 0.5, 0, 0}},
      {"max(x)", {0, 0, 0, 0.5, 0.5}},
      {"pow(x, 0)", {0, 0, 0, 0, 0}},
      {"norm(x, axes=[])", {-1, 0, 1, 1, 1}},
      {"scatter(full(shape=[2], value=0), constant(value=[0,1,0,-1,1], dtype=i32), x)", {0, 0, 1, 0, 1}},
      {"mul(x, stop_gradient(x))", {-1, 0, 1, 2, 2}},
      {"clamp_pass_through(x, low=0, high=1)", {1, 1, 1, 1, 1}},
      {"fake_quantize(x, scale=0.3)", {1, 1, 1, 1, 1}},
  }));
  CAPTURE(value);
  const ir::Module module = module_of("x = constant(value=[-1,0,1,2,2]); v = " + value + "; y = grad(v, x)");
  const ir::Tensor gradient = results_of(module.entries[0].graph, {}, true).at({Role::output, "y"});
  Numbers actual;
  for (const ir::Number x : gradient.elements) actual.push_back(x.real());
  CHECK(actual == expected);
}

TEST_CASE("the logarithm of a sigmoid or a softmax has its value and its gradient far out") {
  using Numbers = std::vector<double>;
  const auto [value, expected, slopes] = GENERATE(Catch::Generators::table<std::string, Numbers, Numbers>({
      {"log(sigmoid(x))", {-200, 0}, {1, 0}},
      {"log(sub(1, sigmoid(x)))", {0, -200}, {0, -1}},
      {"log1p(neg(sigmoid(x)))", {0, -200}, {0, -1}},
      {"log(add(exp(x), 1))", {0, 200}, {0, 1}},
      {"log(softmax(x))", {-400, 0}, {1, -1}},
      {"log(slice(softmax(x), step=-1))", {0, -400}, {1, -1}},
  }));
  CAPTURE(value);
  const ir::Module module = module_of("x: f32[2]; y = " + value + "; y_slope = grad(y, x); loss = sum(y)");
  const ir::Tensor far_out{{DType::f32, {2}},
                           {ir::Number::from_real(-200, DType::f32), ir::Number::from_real(200, DType::f32)}};
  const Tensors results = results_of(compiler::reference_graph(module, module.entries[0], true),
                                     {{{{Role::param, "x"}, far_out}}}, true);
  for (const Index i : {0, 1}) {
    CHECK(results.at({Role::output, "y"}).as_double(i) == expected[i]);
    CHECK(results.at({Role::output, "y_slope"}).as_double(i) == slopes[i]);
    CHECK(results.at({Role::param_grad, "x"}).as_double(i) == slopes[i]);
  }
}

TEST_CASE("grad still speaks of a probability whose logarithm is computed without it") {
  const ir::Module module = module_of("p = sigmoid(0); v = log(p); y = grad(v, p)");
  const ir::Graph graph = compiler::reference_graph(module, module.entries[0], false);
  CHECK(results_of(graph, {}, false).at({Role::output, "y"}).as_double(0) == 2);
}

TEST_CASE("a batch that is not finite leaves batch norm's statistics as they were") {
  const ir::Module module = module_of("x: f32[batch,3]; y = batch_norm(x)");
  Data data = random_data(module, 4, 1);
  data.tensors.at({Role::input, "x"}).elements[4] =
      ir::Number::from_real(GENERATE(NAN, INFINITY, 3e38F), DType::f32);
  const Tensors results = results_of(module.entries[0].graph, data, true);
  for (const Key& key : {Key{Role::state, "y.running_mean"}, Key{Role::state, "y.running_var"}})
    CHECK(results.at(key).elements == data.tensors.at(key).elements);
}

}  // namespace
}  // namespace ingot::test
