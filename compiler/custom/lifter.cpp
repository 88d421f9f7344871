#include "compiler/custom/lifter.hpp"

#include <cctype>
#include <map>

#include "compiler/custom/execute.hpp"
#include "compiler/custom/parser.hpp"
#include "ir/graph/build.hpp"

namespace ingot::custom {
namespace {

// The name goes into C++ source, so it may hold nothing but identifiers, "::" and template arguments.
bool is_qualified_name(std::string_view name) {
  int depth = 0;
  for (const unsigned char c : name) {
    const std::string_view punctuation = depth > 0 ? "_:<>, .-" : "_:<";
    if (std::isalnum(c) == 0 && c < 0x80 && punctuation.find(c) == std::string_view::npos) return false;
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
  }
  return depth == 0 && !name.empty();
}

class ClangLifter : public Lifter {
 public:
  explicit ClangLifter(const Headers& headers) : parser_(headers) {}

  ir::Value lift(const std::string& function, const ir::Values& arguments) override {
    if (!is_qualified_name(function)) {
      ir::fail("'function' must be a C++ name such as 'shapes::mish' or 'power<3>', but it is '{}'",
               function);
    }
    if (arguments.empty()) ir::fail("custom needs at least one argument");
    const ir::Shape shape = broadcast_shape(arguments);
    ir::Values spread;
    std::vector<DType> dtypes;
    std::string signature;
    for (const ir::Value x : arguments) {
      if (ir::is_complex(x.dtype()))
        ir::fail("{}, but custom takes no complex values; pass its real and imag", describe(x));
      spread.push_back(broadcast(x, shape));
      dtypes.push_back(x.dtype());
      signature += fmt::format("{}{}", signature.empty() ? "" : ", ", name_of(x.dtype()));
    }
    signature = fmt::format("{}({})", function, signature);

    try {
      auto& call = calls_[signature];
      if (!call) call = parser_.parse_call(function.starts_with("::") ? function : "::" + function, dtypes);
      if (call->result.is_unsigned) {
        ir::fail(
            "it returns an unsigned integer of {} bits, for which there is no dtype; return a signed one",
            8 * size_of(call->result.dtype));
      }
      // A node of its own, even where the function gives back an argument.
      const ir::Value result = execute(*call, spread);
      return ir::contains(spread, result) ? identity(result) : result;
    } catch (const ir::Error& error) {
      ir::fail("in {}: {}", signature, error.what());
    }
  }

  [[nodiscard]] std::vector<std::filesystem::path> files_read() const override {
    return parser_.files_read();
  }

 private:
  Parser parser_;
  std::map<std::string, std::shared_ptr<const Function>> calls_;  // by signature
};

}  // namespace

std::unique_ptr<Lifter> make_lifter(const Headers& headers) { return std::make_unique<ClangLifter>(headers); }

}  // namespace ingot::custom
