#include "codegen/cpu/kernel_body.hpp"

#include <fmt/args.h>

#include <map>

#include "codegen/cpp/names.hpp"
#include "ir/ops/op.hpp"

namespace ingot::codegen {
namespace {

using ir::Kernel;
using Instruction = ir::Instruction<ir::Element>;
using Store = ir::Body<ir::Element>::Store;
namespace instruction = ir::instruction;

// A lambda's statements, and the values that are known within it.
struct Sweep {
  std::string site;
  Text text{};
  std::map<int, std::string> known{};
  bool uses_site = false;

  const std::string& at() {
    uses_site = true;
    return site;
  }
};

class BodyWriter {
 public:
  BodyWriter(const Kernel& kernel, const std::vector<std::string>& ports, SizeSpeller& sizes)
      : kernel_(kernel),
        body_(kernel.body.instructions),
        ports_(ports),
        sizes_(sizes),
        uses_(body_.size()),
        rows_(kernel.as<ir::cpu::RowMap>()),
        outer_{rows_ != nullptr ? "row" : "at"} {
    for (const Instruction& x : body_) {
      for (const int operand : x.operands) ++uses_[operand];
    }
    for (const Store& store : kernel.body.stores) ++uses_[store.value];
  }

  Text write() {
    if (rows_ != nullptr) write_sweeps();
    write_stores(outer_, rows_ != nullptr);
    return outer_.text;
  }

 private:
  // Each reduction sweeps along the row once. Only the last sweep stores, so that a result may overwrite an
  // operand that the earlier ones read.
  void write_sweeps() {
    for (const ir::Register i : rows_->cached)
      outer_.text.line("auto kept{} = rt::cache<{}>(row);", i, cpp_type(body_[i].dtype));
    const std::optional<ir::Register> storing = rows_->storing_sweep;
    for (int i = 0; i < std::ssize(body_); ++i) {
      const auto* reduction = body_[i].as<instruction::Reduce>();
      if (reduction == nullptr) continue;
      Sweep sweep{"at"};
      std::vector<std::string> operands;
      for (const int operand : body_[i].operands) {
        if (i == storing) ++uses_[operand];  // so that it is computed before the stores
        operands.push_back(vector(sweep, operand));
      }
      if (i == storing) write_stores(sweep, false);
      const std::string term =
          operands.size() == 1 ? operands[0] : fmt::format("rt::factors({})", fmt::join(operands, ", "));
      outer_.known[i] = variable(i);
      outer_.text.open("const auto {} = row.{}([&](auto{}) {{", variable(i), row_of(reduction->op).name,
                       sweep.uses_site ? " at" : "");
      outer_.text.append(sweep.text);
      outer_.text.line("return {};", term);
      outer_.text.close("});");
    }
    const auto varies = [&](const Store& store) { return !body_[store.value].per_row; };
    if (storing || std::ranges::none_of(kernel_.body.stores, varies)) return;
    Sweep sweep{"at"};
    write_stores(sweep, false);
    outer_.text.open("row.each([&](auto at) {{");
    outer_.text.append(sweep.text);
    outer_.text.close("});");
  }

  void write_stores(Sweep& sweep, bool per_row) {
    std::vector<Store> stores = kernel_.body.stores;
    std::erase_if(stores, [&](const Store& store) { return body_[store.value].per_row != per_row; });
    // A store may overwrite an operand of the next one, so all values get a variable first.
    std::vector<std::string> values;
    for (const Store& store : stores) {
      if (stores.size() > 1) ++uses_[store.value];
      values.push_back(vector(sweep, store.value));
    }
    for (std::size_t i = 0; i < stores.size(); ++i) {
      const ir::Element& to = stores[i].to;
      const bool adds = kernel_.ports[to.port].use == ir::Port::adds;
      if (to.indices == ir::no_port) {
        sweep.text.line("{}.{}({}, {});", sweep.at(), adds ? "add" : "store", ports_[to.port], values[i]);
      } else {
        sweep.text.line("rt::scatter{}<{}>(at, {}, {}, {}{});", adds ? "_add" : "",
                        sizes_.argument(to.index_stride), ports_[to.port], ports_[to.indices], values[i],
                        scope_for(to));
      }
    }
  }

  static std::string_view scope_for(const ir::Element& x) {
    return x.index_stride.is_fixed() ? "" : ", scope";
  }
  static std::string variable(int i) { return fmt::format("v{}", i); }

  // An expression for instruction i that is a Vec or a mask.
  std::string vector(Sweep& sweep, int i) {
    const Instruction& x = body_[i];
    if (const auto* constant = x.as<instruction::Constant>())
      return fmt::format("{}.splat({})", sweep.at(), literal(constant->number, x.dtype));
    if (x.is<instruction::Sum>()) return "sum";
    Sweep& home = x.per_row ? outer_ : sweep;
    if (const auto found = home.known.find(i); found != home.known.end()) return found->second;

    constexpr std::size_t longest_inline = 56;
    const bool is_cached = rows_ != nullptr && rows_->cached.contains(i);
    const bool is_kept = is_cached && !in_cache_.insert(i).second;
    std::string text = is_kept ? fmt::format("{}.load(kept{})", home.at(), i) : compute(home, i);
    if (uses_[i] == 1 && !is_cached && &home == &sweep && text.size() <= longest_inline) return text;
    home.text.line("const auto {} = {};", variable(i), text);
    if (is_cached && !is_kept) home.text.line("{}.store(kept{}, {});", home.at(), i, variable(i));
    return home.known[i] = variable(i);
  }

  std::string compute(Sweep& sweep, int i) {
    const Instruction& x = body_[i];
    if (const ir::Element* from = x.source()) {
      if (from->indices == ir::no_port) return fmt::format("{}.load({})", sweep.at(), ports_[from->port]);
      return fmt::format("rt::gather<{}>({}, {}, {}{})", sizes_.argument(from->index_stride), sweep.at(),
                         ports_[from->port], ports_[from->indices], scope_for(*from));
    }
    if (x.is<instruction::Check>()) {
      const std::string ok = vector(sweep, x.operands[0]);
      const auto earlier = std::count_if(body_.begin(), body_.begin() + i,
                                         [](const Instruction& y) { return y.is<instruction::Check>(); });
      sweep.text.line("{}.require({}, scope, {});", sweep.at(), ok, fault_parameter(earlier));
      return vector(sweep, x.operands[1]);
    }

    const auto is_constant = [&](int operand) { return body_[operand].is<instruction::Constant>(); };
    const auto [op, unrounded] = *x.as<instruction::Apply>();
    std::string spelling(unrounded ? "rt::unrounded({0}, {1})" : row_of(op).spelling);
    if (spelling.empty())
      spelling = fmt::format("rt::{}({})", row_of(op).name,
                             fmt::join(std::vector<std::string>(x.operands.size(), "{}"), ", "));
    const bool is_operator = !spelling.starts_with("rt::");
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const int operand : x.operands) {
      const Instruction& y = body_[operand];
      const bool stays_scalar =
          is_constant(operand) && y.dtype != DType::boolean && !std::ranges::all_of(x.operands, is_constant);
      const std::string text =
          stays_scalar ? literal(y.as<instruction::Constant>()->number, y.dtype) : vector(sweep, operand);
      arguments.push_back(is_operator && has_operator(text) ? '(' + text + ')' : text);
    }
    arguments.push_back(fmt::arg("type", std::string(cpp_type(x.dtype))));
    return fmt::vformat(spelling, arguments);
  }

  // Whether an expression has an operator outside all brackets.
  static bool has_operator(std::string_view text) {
    int depth = 0;
    for (const char c : text) {
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
      if (depth == 0 && c == ' ') return true;
    }
    return text.starts_with('-') || text.starts_with('!');
  }

  const Kernel& kernel_;
  const std::vector<Instruction>& body_;
  const std::vector<std::string>& ports_;
  SizeSpeller& sizes_;
  std::vector<int> uses_;
  std::set<int> in_cache_;
  const ir::cpu::RowMap* rows_;  // null for a kernel without reductions
  Sweep outer_;
};

}  // namespace

Text kernel_body(const Kernel& kernel, const std::vector<std::string>& port_names, SizeSpeller& sizes) {
  return BodyWriter(kernel, port_names, sizes).write();
}

std::string fault_parameter(std::size_t check) { return fmt::format("fault{}", check); }

}  // namespace ingot::codegen
