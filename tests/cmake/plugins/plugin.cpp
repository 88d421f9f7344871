#include <cstdio>

#include "ingot/members.hpp"
#include "net.hpp"

// Prints what the graph's code, its table of tensors and its list of trained parameters say.
extern "C" [[gnu::visibility("default")]] void describe() {
  net::Params params;
  net::Prepared prepared;
  net::Workspace workspace;
  const float x = 1;
  float y = 0;
  net::init(params, 0);
  net::prepare(params, prepared).or_exit();
  net::infer(prepared, {x}, {y}, workspace).or_exit();
  const std::string_view member = ingot::members_of(params).table[0].name, trained = net::trained[0];
  std::printf("[%g %.*s %.*s]", y, static_cast<int>(member.size()), member.data(),
              static_cast<int>(trained.size()), trained.data());
}
