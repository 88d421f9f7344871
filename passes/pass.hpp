// A pass, at any level. It is defined beside its code, and has its place in the pipeline from registry.cpp.
#pragma once

#include "ir/program/compiled.hpp"

namespace ingot::passes {

using namespace ir;  // which is all that passes speak of

struct Target;  // only the passes in `cpu` look inside

// An ordinary graph that becomes a further function beside `infer`, and shares its snapshot. With the kind
// `prepare`, it becomes a part of that function instead.
struct DerivedEntry {
  Signature function;
  Graph graph;
};

// What a pass works on follows from its function's type. An int counts what the pass did.
using Rewrite = int (*)(Graph&);  // one sweep, which is repeated until it gives 0
using TargetRewrite = int (*)(Graph&, const Target&);
using Derivation = std::vector<DerivedEntry> (*)(const Graph& as_written, CompiledEntry&);
using Grouping = int (*)(Kernels&);
using Selecting = Program (*)(const Kernels&, const Target&);
using Edit = int (*)(Program&);
using TargetEdit = int (*)(Program&, const Target&);
using Run = std::variant<Rewrite, TargetRewrite, Derivation, Grouping, Selecting, Edit, TargetEdit>;

enum class Level : std::uint8_t { graph, derivation, kernels, program };

struct Pass {
  std::string_view name;
  std::string_view summary;
  Run run;
  enum Need : bool { optional, required } need = optional;
  std::optional<Run> instead{};  // runs when the pass is off, where something must

  [[nodiscard]] bool is_optional() const { return need == optional; }
  [[nodiscard]] Level level() const {
    if (std::holds_alternative<Rewrite>(run) || std::holds_alternative<TargetRewrite>(run))
      return Level::graph;
    if (std::holds_alternative<Derivation>(run)) return Level::derivation;
    return std::holds_alternative<Grouping>(run) ? Level::kernels : Level::program;
  }
};

}  // namespace ingot::passes
