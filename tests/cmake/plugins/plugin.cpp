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
  std::printf("[%g %s %s]", y, ingot::members_of(params).table[0].name.data(), net::trained[0].data());
}
