// The command line builds with a precompiled header of all kernels, which would hide a missing include.
#include "codegen/cpu/headers.hpp"

#include <fmt/format.h>

#include "codegen/emit.hpp"
#include "compiler/reader/reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace ingot::test {
namespace {

bool defines(std::string_view header, std::string_view function) {
  const std::string file = fmt::format(INGOT_SOURCE_DIR "/runtime/include/ingot/kernels/{}.hpp", header);
  return occurrences(compiler::read_text(file), fmt::format("void {}(", function)) > 0;
}

// Together they call each kernel that is not in core.hpp.
std::vector<std::string> graphs_of_all_kernels() {
  const std::string picture = "input x: f32[1,32,16,16]; w: f32[32,32,3,3];";
  return {
      perspective_net(),
      picture + "y = conv(x, w, padding=1); loss = sum_squares(y)",
      picture + "f: f32[32,1,3,3]; y = conv(x, f, groups=32)",
      "input x: u8[1,64,16,16]; param w: i8[64,64,3,3]; y = conv(x, w, padding=1, dtype=i32)",
      "x: f32[batch,32]; param w: f16[32,64]; y = matmul(x, cast(w, dtype=f32))",
      "x: f32[batch,2,32,16]; w: f32[16]; q = mul(x, w); y = attention(q, x, x); loss = sum_squares(y)",
      "dim time = 1:64; stream time; input x: f32[time,4]; at = arange(stop=time, dtype=i32);"
      "y = attention(x, x, x, lt(sub(reshape(at, shape=[time,1]), reshape(at, shape=[1,time])), 5), "
      "causal=true)",
      "i: i32[batch]; w: f32[512,64]; y = matmul(gather(w, i), transpose(w))",
      "i: i32[batch,32]; y = dense(multi_hot(i, size=64), size=64); loss = sum_squares(y)",
      "x: f32[batch,128,256]; y = transpose(x, perm=[0,2,1])",
      "a: f32[batch,4,4]; y1 = solve(a, a); y2 = cholesky(a); y3 = det(a); y4 = cumsum(a); y5 = argsort(a)",
      "x: f32[batch,8]; y1 = fft(x); y2 = rfft(x); y3 = irfft(x, size=14)",
  };
}

TEST_CASE("a kernel's headers define its function") {
  std::set<std::string_view> names;
  const auto check = [&](const ir::Program& program, const ir::Kernel& kernel) {
    if (kernel.name().starts_with("map")) return;
    CAPTURE(kernel.name());
    names.insert(kernel.name());
    CHECK(std::ranges::any_of(codegen::headers_for(program, kernel),
                              [&](std::string_view header) { return defines(header, kernel.name()); }));
  };
  for (const std::string& text : graphs_of_all_kernels()) {
    for (const ir::Program& program : programs(text)) {
      for (const ir::Function& function : program.functions)
        for_each_kernel(function.body, [&](const ir::Kernel& kernel) { check(program, kernel); });
    }
  }
  CAPTURE(names);
  CHECK(names.size() == 29);
}

TEST_CASE("a source includes only the kernels that it calls") {
  const std::string source = codegen::emit(compiled("x: f32[batch,8]; y = dense(x, size=32)")).source;
  CHECK(occurrences(source, "#include \"ingot/") == 3);
  for (const char* header : {"core", "pack", "product"})
    CHECK(occurrences(source, fmt::format("#include \"ingot/kernels/{}.hpp\"", header)) == 1);
}

}  // namespace
}  // namespace ingot::test
