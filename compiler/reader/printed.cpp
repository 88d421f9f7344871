#include "compiler/reader/printed.hpp"

#include <map>

#include "compiler/reader/scanning.hpp"
#include "ir/graph/verify.hpp"
#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::compiler {
namespace printed {
namespace {

using namespace ir;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) { take(byte_order_mark); }

  Graph parse() {
    while (take("dim ")) range();
    while (take("%")) node();
    while (!skip().empty()) result();
    if (graph_.results.empty()) fail("the graph has no results");
    return std::move(graph_);
  }

  bool take(std::string_view token) {
    if (!skip().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[nodiscard]] Location place(const std::string& file) const {
    const std::string_view before = text_.substr(0, text_.size() - rest_.size());
    return {file, static_cast<int>(std::ranges::count(before, '\n') + 1),
            static_cast<int>(before.size() - before.rfind('\n'))};
  }

 private:
  void range() {
    Symbol symbol{std::string(word())};
    if (Dim size; take("for")) {
      read(size);
      symbol = {symbol.name, size.min(), size.max(), std::make_shared<Dim>(size)};
    } else {
      expect("="), read(symbol.min), expect(":"), read(symbol.max);
    }
    if (!is_dim_name(symbol.name) || symbol.min < 0 || symbol.max < symbol.min || symbol.max > limits::axis)
      fail("expected a name and its range, as in 'dim tokens = 1:512'");
    dims_[symbol.name] = Dim(symbol);
  }

  void node() {
    const std::string_view name = word();
    expect(":");
    const std::optional<DType> dtype = parse_dtype(word());
    if (!dtype) fail("expected a dtype");
    Type type{dtype_ = *dtype};
    read(type.shape);
    expect("=");
    const Op* op = find_op(word());
    if (op == nullptr || op->node.id == OpId::none) fail("expected an op that a Graph can hold");
    Values operands;
    for (expect("("); !take(")"); take(",")) operands.push_back(value());
    Attributes attributes = op->node.holds;
    for_each_field(attributes,
                   [&](std::string_view key, auto& field) { expect(key), expect("="), read(field); });

    Origin origin{'%' + std::string(name)};
    if (const std::string_view end = rest_; take(";")) {
      origin = {.is_gradient = take("grad")};
      read(origin.name);
    } else {
      rest_ = end;  // so that a fault is reported on this line
    }
    graph_.origin = std::make_shared<Origin>(origin);
    const Value x = graph_.add(op->node.id, operands, type, attributes);
    if (const std::string_view fault = fault_of(graph_, x.id()); !fault.empty())
      fail("this {} is unsound: {}", op->name, fault);
    if (!values_.emplace(name, x).second) fail("%{} is defined twice", name);
  }

  void result() {
    Result& result = graph_.results.emplace_back();
    read(result.role), read(result.name), expect("=");
    result.node = value().id();
    if (const std::string_view fault = fault_of(graph_, result); !fault.empty())
      fail("this result is unsound: {}", fault);
  }

  Value value() {
    expect("%");
    const auto found = values_.find(word());
    if (found == values_.end()) fail("no earlier line defines this value");
    return found->second;
  }

  void read(Index& number) { number = parsed<Index>(word()); }

  void read(Dim& size) {
    const std::string_view text = skip().substr(0, rest_.find_first_of(" \t\r\n],;"));
    size = parse_dim(text, [&](std::string_view name) {
      if (!dims_.contains(name)) fail("no earlier line gives the range of '{}'", name);
      return dims_.find(name)->second;
    });
    rest_.remove_prefix(text.size());
  }

  void read(Window& w) { read(w.size), expect(":"), read(w.stride), expect(":"), read(w.dilation); }

  void read(bool& flag) {
    flag = take("true");
    if (!flag) expect("false");
  }

  void read(Role& role) {
    const auto found = std::find(role_names.begin() + 1, role_names.end(), word());
    if (found == role_names.end()) fail("expected a role, such as input or output");
    role = static_cast<Role>(found - role_names.begin());
  }

  void read(Number& number) {
    if (bool flag = false; dtype_ == DType::boolean) {
      read(flag);
      number = Number::from_integer(flag ? 1 : 0, dtype_);
    } else if (is_integer(dtype_)) {
      number = Literal{0, parsed<Index>(word())}.as(dtype_);
    } else {
      number = Number::from_real(
          widened(dtype_) == DType::f32 ? parsed<float>(word()) : parsed<double>(word()), dtype_);
    }
  }

  void read(std::string& text) {
    expect("\"");
    for (; !rest_.starts_with('"');
         rest_.remove_prefix(std::min<std::size_t>(rest_[0] == '\\' ? 3 : 1, rest_.size()))) {
      if (rest_.empty() || rest_[0] == '\n') fail("this text has no closing quote");
      text += rest_[0] == '\\' ? static_cast<char>(parsed<int>(rest_.substr(1, 2), 16)) : rest_[0];
    }
    rest_.remove_prefix(1);
  }

  template <class T>
  void read(std::vector<T>& items) {
    for (expect("["); !take("]"); take(",")) read(items.emplace_back());
  }

  template <class T>
  static T parsed(std::string_view text, auto... base) {
    const std::optional<T> number = number_from<T>(text, base...);
    if (!number) fail("expected a number, but found '{}'", text);
    return *number;
  }

  std::string_view word() {
    skip();
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t\r\n()[],:;=\""));
    rest_.remove_prefix(found.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail("expected '{}'", token);
  }

  // Passes over spaces and comments, and gives what is left.
  std::string_view skip() {
    const auto drop_until = [&](std::size_t end) { rest_.remove_prefix(std::min(end, rest_.size())); };
    for (drop_until(rest_.find_first_not_of(" \t\r\n")); rest_.starts_with("//");
         drop_until(rest_.find_first_not_of(" \t\r\n"))) {
      drop_until(rest_.find('\n'));
    }
    return rest_;
  }

  std::string_view text_;
  std::string_view rest_;
  Graph graph_;
  std::map<std::string_view, Value> values_;
  std::map<std::string, Dim, std::less<>> dims_{{std::string(batch_name), batch_up_to(default_max_batch)}};
  DType dtype_ = DType::f32;  // of the node that is being read
};

}  // namespace
}  // namespace printed

bool is_printed_graph(std::string_view text) {
  printed::Parser parser(text);
  return parser.take("%") || parser.take("dim ");
}

ir::Graph parse_printed_graph(std::string_view text, const std::string& file) {
  printed::Parser parser(text);
  try {
    return parser.parse();
  } catch (const ir::Error& error) {
    throw ir::Error(error.what(), parser.place(file));
  }
}

}  // namespace ingot::compiler
