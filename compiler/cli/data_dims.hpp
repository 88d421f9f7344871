// The values of a job's dims, from the shapes of its data.
#pragma once

#include "compiler/cli/data.hpp"

namespace ingot::cli {

// Something that a job takes and the data has.
struct Bound {
  const ir::Declaration* declared = nullptr;
  Given given{};
  bool is_state = false;
};

// `run` takes every dim from the data, which must agree. `bench` takes those in `wanted` and cuts the data
// down to them; one that neither gives is at its largest.
enum class Cutting : std::uint8_t { only_saved_state, any_data };

// An input in `data` that the job does not read may still tell a dim.
Arguments sized_arguments(const Job& job, std::vector<Bound> bound, const Data& data, Cutting cutting,
                          const ir::DimValues& wanted = {});

// The tensor in the first part of each axis of another shape, cut or padded with zeros.
Tensor resized(const Tensor& tensor, const std::vector<Index>& shape);

}  // namespace ingot::cli
