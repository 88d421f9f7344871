// The values of a job's dims, from the shapes of its data.
#pragma once

#include "compiler/cli/data.hpp"

namespace ingot::cli {

// An input or piece of state that a job takes, with the tensor that the data gives for it.
struct Bound {
  const ir::Declaration* declared = nullptr;
  Given given{};
  bool is_state = false;
};

// `run` takes every dim from the data, which must agree. `bench` takes those in `wanted` and cuts the data
// down to them; a dim that neither gives is at its largest.
enum class Cutting : std::uint8_t { only_saved_state, any_data };

// An input in `data` that the job does not read may still tell a dim.
Arguments sized_arguments(const Job& job, std::vector<Bound> bound, const Data& data, Cutting cutting,
                          const ir::DimValues& wanted = {});

// The tensor in another shape: each axis is cut at its end, or padded there with zeros.
Tensor resized(const Tensor& tensor, const std::vector<Index>& shape);

}  // namespace ingot::cli
