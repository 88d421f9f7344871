#include "tests/support/programs.hpp"

#include <fmt/format.h>

#include "passes/stream/stream.hpp"
#include "tests/support/notation.hpp"

namespace ingot::test {

passes::Options without(std::string_view pass) {
  if (passes::find_pass(pass) == nullptr) throw std::logic_error(fmt::format("there is no pass {}", pass));
  return {.disabled = {passes::find_pass(pass)}};
}

ir::Compiled compiled(const std::string& text, const passes::Options& options, Index max_batch) {
  ir::Module module = module_of(text, max_batch);
  passes::derive_streams(module);
  return compiler::compile(module, {options}).compiled;
}

std::vector<ir::Program> programs(const std::string& text) { return compiled(text).entries[0].programs; }

ir::Program inference(const std::string& text, const passes::Options& options) {
  return compiled(text, options).entries[0].programs.front();
}

ir::Program fused_training(const std::string& text, const passes::Options& options, Index max_batch) {
  return compiled(text, options, max_batch).entries[0].programs.back();
}

Index occurrences(std::string_view text, std::string_view word) {
  Index count = 0;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

std::string perspective_net() {
  return R"(
    us: i16[batch,32]; them: i16[batch,32]; bucket: i32[batch]; target: f32[batch,1];
    own = dense(multi_hot(us, size=768), size=128, share=table);
    other = dense(multi_hot(them, size=768), size=128, share=table);
    all = dense(screlu(concat(own, other)), size=128);
    last = dense(crelu(select(all, bucket, buckets=8)), size=8);
    y = sigmoid(select(last, bucket, buckets=8));
    loss = mean(abs_pow(sub(y, target), power=2.6));)";
}

std::string layers(int count) {
  std::string text = R"(
    def block(x) -> out { up = dense(layer_norm(x), size=48); down = dense(gelu(up), size=16); out = add(x, down); }
    x: f32[batch,16]; b0 = call(x, function=block);)";
  for (int i = 1; i < count; ++i) text += fmt::format("b{} = call(b{}.out, function=block);", i, i - 1);
  return text + fmt::format("y = identity(b{}.out); loss = sum_squares(y)", count - 1);
}

std::string recurrent(Index steps) {
  return fmt::format(R"(
    def cell(h, x) -> next, out {{
      in = dense(x, size=32); own = dense(h, size=32); next = tanh(add(in, own)); out = dense(next, size=16);
    }}
    h: f32[batch,32]; x: f32[batch,{},8]; s = scan(h, x, function=cell); y = identity(s.out); loss = sum_squares(y))",
                     steps);
}

}  // namespace ingot::test
