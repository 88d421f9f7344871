#include "codegen/kernel_body.hpp"

#include <fmt/args.h>

#include <map>

#include "codegen/names.hpp"
#include "ir/op.hpp"

namespace ingot::codegen {
namespace {

using ir::Instruction;
using ir::Kernel;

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
  BodyWriter(const Kernel& kernel, const std::vector<std::string>& ports)
      : kernel_(kernel),
        body_(kernel.body),
        ports_(ports),
        uses_(body_.size()),
        has_rows_(kernel.kind == Kernel::map_rows || kernel.kind == Kernel::map_columns),
        outer_{has_rows_ ? "row" : "at"} {
    for (const Instruction& x : body_) {
      for (const int operand : x.operands) ++uses_[operand];
    }
    for (const ir::Store& store : kernel.stores) ++uses_[store.value];
  }

  Text write() {
    if (has_rows_) write_sweeps();
    write_stores(outer_, has_rows_);
    return outer_.text;
  }

 private:
  // One sweep along the row for each reduction. All stores are in the last sweep, so that a result may
  // replace an operand.
  void write_sweeps() {
    for (int i = 0; i < std::ssize(body_); ++i) {
      if (body_[i].cached) outer_.text.line("auto kept{} = rt::cache<{}>(row);", i, cpp_type(body_[i].dtype));
    }
    const int storing = ir::storing_sweep(kernel_);
    for (int i = 0; i < std::ssize(body_); ++i) {
      if (body_[i].kind != Instruction::reduce) continue;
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
      outer_.text.open("const auto {} = row.{}([&](auto{}) {{", variable(i), body_[i].op->spelling,
                       sweep.uses_site ? " at" : "");
      outer_.text.append(sweep.text);
      outer_.text.line("return {};", term);
      outer_.text.close("});");
    }
    if (storing < std::ssize(body_)) return;
    Sweep sweep{"at"};
    write_stores(sweep, false);
    outer_.text.open("row.each([&](auto at) {{");
    outer_.text.append(sweep.text);
    outer_.text.close("});");
  }

  void write_stores(Sweep& sweep, bool per_row) {
    std::vector<ir::Store> stores = kernel_.stores;
    std::erase_if(stores, [&](const ir::Store& store) { return body_[store.value].per_row != per_row; });
    // Everything is loaded before anything is stored.
    std::vector<std::string> values;
    for (const ir::Store& store : stores) {
      if (stores.size() > 1) ++uses_[store.value];
      values.push_back(vector(sweep, store.value));
    }
    for (std::size_t i = 0; i < stores.size(); ++i) {
      const ir::Store& store = stores[i];
      const bool adds = kernel_.ports[store.port].use == ir::Port::adds;
      if (store.index_port < 0) {
        sweep.text.line("{}.{}({}, {});", sweep.at(), adds ? "add" : "store", ports_[store.port], values[i]);
      } else {
        sweep.text.line("rt::scatter{}<{}>(at, {}, {}, {});", adds ? "_add" : "", store.index_stride,
                        ports_[store.port], ports_[store.index_port], values[i]);
      }
    }
  }

  static std::string variable(int i) { return fmt::format("v{}", i); }

  // An expression for instruction i that is a Vec or a mask.
  std::string vector(Sweep& sweep, int i) {
    const Instruction& x = body_[i];
    if (x.kind == Instruction::constant)
      return fmt::format("{}.splat({})", sweep.at(), literal(x.number, x.dtype));
    if (x.kind == Instruction::product) return "sum";
    Sweep& home = x.per_row ? outer_ : sweep;
    if (const auto found = home.known.find(i); found != home.known.end()) return found->second;

    constexpr std::size_t longest_inline = 56;
    const bool is_kept = body_[i].cached && !in_cache_.insert(i).second;
    std::string text = is_kept ? fmt::format("{}.load(kept{})", home.at(), i) : compute(home, i);
    if (uses_[i] == 1 && !body_[i].cached && &home == &sweep && text.size() <= longest_inline) return text;
    home.text.line("const auto {} = {};", variable(i), text);
    if (body_[i].cached && !is_kept) home.text.line("{}.store(kept{}, {});", home.at(), i, variable(i));
    return home.known[i] = variable(i);
  }

  std::string compute(Sweep& sweep, int i) {
    const Instruction& x = body_[i];
    if (x.kind == Instruction::load) return fmt::format("{}.load({})", sweep.at(), ports_[x.port]);
    if (x.kind == Instruction::gather) {
      return fmt::format("rt::gather<{}>({}, {}, {})", x.index_stride, sweep.at(), ports_[x.port],
                         ports_[x.index_port]);
    }
    if (x.fault >= 0) {
      const std::string ok = vector(sweep, x.operands[0]);
      const auto earlier =
          std::count_if(body_.begin(), body_.begin() + i, [](const Instruction& y) { return y.fault >= 0; });
      sweep.text.line("{}.require({}, scope, {});", sweep.at(), ok, fault_parameter(earlier));
      return vector(sweep, x.operands[1]);
    }

    const auto is_constant = [&](int operand) { return body_[operand].kind == Instruction::constant; };
    const std::string_view spelling = x.unrounded ? "rt::unrounded({0}, {1})" : x.op->spelling;
    const bool is_operator = !spelling.starts_with("rt::");
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const int operand : x.operands) {
      const Instruction& y = body_[operand];
      const bool stays_scalar =
          is_constant(operand) && y.dtype != DType::boolean && !std::ranges::all_of(x.operands, is_constant);
      const std::string text = stays_scalar ? literal(y.number, y.dtype) : vector(sweep, operand);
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
  std::vector<int> uses_;
  std::set<int> in_cache_;
  bool has_rows_;
  Sweep outer_;
};

}  // namespace

Text kernel_body(const Kernel& kernel, const std::vector<std::string>& port_names) {
  return BodyWriter(kernel, port_names).write();
}

std::string fault_parameter(std::size_t check) { return fmt::format("fault{}", check); }

std::vector<int> faults_of(const Kernel& kernel) {
  std::vector<int> faults;
  for (const Instruction& x : kernel.body) {
    if (x.fault >= 0) faults.push_back(x.fault);
  }
  return faults;
}

}  // namespace ingot::codegen
