#include <algorithm>
#include <random>

#include "compiler/reader/printed.hpp"
#include "compiler/reader/reader.hpp"
#include "ir/graph/verify.hpp"
#include "ir/ops/op.hpp"
#include "tests/fuzz/support.hpp"

namespace {

using Words = std::vector<std::string_view>;

// The numbers and the quoted strings other than keys.
Words values_in(std::string_view text) {
  Words values;
  for (std::size_t start = 0; (start = text.find_first_of("\"-0123456789", start)) < text.size();) {
    const bool quoted = text[start] == '"';
    const std::size_t last =
        quoted ? text.find('"', start + 1) : text.find_first_not_of("-.0123456789e", start);
    if (last >= text.size() - 1) break;
    const std::size_t end = quoted ? last + 1 : last;
    if (text[end] != ':') values.push_back(text.substr(start, end - start));
    start = end;
  }
  return values;
}

std::string replacement(std::string_view text, std::string_view value, const Words& values,
                        std::mt19937& random) {
  static const Words numbers{"0",
                             "1",
                             "-1",
                             "2",
                             "-2",
                             "3",
                             "7",
                             "65536",
                             "0.5",
                             "1e308",
                             "2147483647",
                             "4294967296",
                             "\"batch\"",
                             "[]",
                             "9223372036854775807",
                             "-9223372036854775808"};
  const auto one_of = [&](const auto& choices) -> const auto& { return choices[random() % choices.size()]; };
  const std::string_view before = text.substr(0, value.data() - text.data());
  if (before.ends_with("\"op\": "))
    return fmt::format("\"{}\"", one_of(one_of(ingot::ir::op_table()).ops).name);
  if (before.ends_with("\"dtype\": ")) {
    return fmt::format("\"{}\"", name_of(static_cast<ingot::DType>(random() % 10)));
  }
  if (random() % 8 == 0) return fmt::format("{}, {}", value, one_of(values));
  return std::string(value.starts_with('"') ? one_of(values) : one_of(numbers));
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

// Most changes to bytes end in a syntax error, so three times in four this replaces a whole value.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  std::mt19937 random(seed);
  const std::string_view text = ingot::fuzz::text_of(data, size);
  const Words values = values_in(text);
  if (values.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::string_view value = values[random() % values.size()];
  std::string changed(text);
  changed.replace(value.data() - text.data(), value.size(), replacement(text, value, values, random));
  changed.resize(std::min(changed.size(), capacity));
  std::ranges::copy(changed, data);
  return changed.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = ingot::fuzz::text_of(data, size);
  ingot::ir::Module module;
  try {
    if (ingot::compiler::is_printed_graph(text)) {
      module.entries.push_back({.graph = ingot::compiler::parse_printed_graph(text, "input.txt")});
    } else {
      module = ingot::compiler::parse_graph(text, "input.json");
    }
  } catch (const ingot::ir::Error& refusal) {
    ingot::fuzz::require(refusal.location().line > 0, "a refusal has a place in the file");
  }
  for (const ingot::ir::Entry& entry : module.entries) {
    verify(entry.graph, "reading");
    if (entry.graph.results.empty()) continue;
    const std::string printed = to_string(entry.graph);
    ingot::fuzz::require(to_string(ingot::compiler::parse_printed_graph(printed, "printed")) == printed,
                         "a printed graph reads back");
  }
  return 0;
}
