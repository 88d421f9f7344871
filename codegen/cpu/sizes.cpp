#include "codegen/cpu/sizes.hpp"

namespace ingot::codegen {
namespace {

bool is_plain(const ir::Dim& size) {
  return size.is_fixed() || size.without_factor().is_batch() || is_band(size.without_factor());
}
bool are_plain(const std::vector<ir::Dim>& sizes) { return std::ranges::all_of(sizes, is_plain); }

bool has_plain_sizes(const ir::Program& program) {
  bool plain = std::ranges::all_of(program.buffers,
                                   [](const ir::Buffer& buffer) { return is_plain(buffer.type.bytes()); });
  const auto look_at = [&](const ir::Kernel& kernel) {
    plain = plain && std::ranges::all_of(kernel.axis_groups(), are_plain);
    for (const ir::Port& port : kernel.ports)
      plain = plain && are_plain(port.access.layout.strides) && is_plain(port.row_stride);
    for (const auto& x : kernel.body.instructions)
      plain = plain && (x.source() == nullptr || is_plain(x.source()->index_stride));
    for (const auto& store : kernel.body.stores) plain = plain && is_plain(store.to.index_stride);
  };
  for (const ir::Function& function : program.functions) for_each_kernel_of(function, look_at);
  return plain;
}

}  // namespace

bool has_dims(const ir::Compiled& compiled) {
  const ir::Module& module = compiled.module;
  const auto are_all_plain = [](const std::vector<ir::Declaration>& spans) {
    return std::ranges::all_of(spans,
                               [](const ir::Declaration& span) { return is_plain(span.type.bytes()); });
  };
  return module.ranges.size() > 1 || !are_all_plain(module.inputs) ||
         !std::ranges::all_of(module.entries, are_all_plain, &ir::Entry::outputs) ||
         !std::ranges::all_of(compiled.entries, [](const ir::CompiledEntry& entry) {
           return std::ranges::all_of(entry.programs, has_plain_sizes);
         });
}

SizeSpeller::SizeSpeller(const ir::Compiled& compiled)
    : has_dims_(codegen::has_dims(compiled)), members_(dim_members(compiled.module)) {}

std::string SizeSpeller::value(const ir::Dim& size) const {
  const auto spell_member = [&](const ir::Symbol& range) { return "dims." + member(range.name); };
  const auto spell = [&](const ir::Symbol& range) {
    if (!has_dims_) return std::string("call.rows");
    return range.stands_for ? to_string(*range.stands_for, spell_member) : spell_member(range);
  };
  std::string spaced;
  for (const char c : to_string(size, spell)) {
    const bool is_binary =
        std::string_view("+-*/").find(c) != std::string_view::npos && !spaced.empty() && spaced.back() != '(';
    spaced += is_binary ? fmt::format(" {} ", c) : std::string(1, c);
  }
  return spaced;
}

std::string SizeSpeller::argument(const ir::Dim& size) {
  if (size.is_fixed()) return std::to_string(size.fixed());
  const Index sign = size.without_factor().max() <= 0 ? -1 : 1;
  ir::Dim core = size.without_factor() * sign;
  std::vector<std::string> factors;
  // Within a tile loop the batch is a tile's rows, so it stays out of the table where it can. Within a band,
  // the scope's rows are the band's.
  for (const ir::Symbol& symbol : core.symbols()) {
    const std::optional<ir::Dim> each_row = exact_quotient(core, ir::Dim(symbol));
    if (!(symbol.is_batch() || is_band(ir::Dim(symbol))) || !each_row || each_row->depends_on_batch())
      continue;
    factors.emplace_back("rt::batch");
    core = *each_row;
  }
  if (core != 1) {
    constexpr std::size_t longest_name = 32;
    auto entry =
        std::ranges::find(entries_, core, [](const auto& named) -> const ir::Dim& { return named.first; });
    if (entry == entries_.end())
      entry = entries_.insert(entry, {core, table_names.claim(to_string(core).substr(0, longest_name))});
    factors.push_back("table::" + entry->second);
  }
  if (size.common_factor() * sign != 1) factors.push_back(std::to_string(size.common_factor() * sign));
  return fmt::format("{}", fmt::join(factors, " * "));
}

void SizeSpeller::define_table(Text& text) const {
  for (int number = 0; const auto& [size, name] : entries_)
    text.line("constexpr rt::Size {} = rt::Size::in_table({}, /*largest=*/{});", name, number++, size.max());
  text.blank();
  text.open("[[maybe_unused]] ::std::array<::ingot::Index, {}> sizes([[maybe_unused]] const Dims& dims) {{",
            entries_.size());
  text.open("return {{");
  for (const auto& [size, name] : entries_) text.line("{},", value(size));
  text.close("};");
  text.close();
}

}  // namespace ingot::codegen
