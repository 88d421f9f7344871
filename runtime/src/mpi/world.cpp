// MPI's own errors keep its default, which is to end the run with a message.
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>

#include "ingot/mpi.hpp"
#include "mpi/session.hpp"

namespace ingot::mpi {
namespace {

// Sends the values in pieces, since MPI's counts are ints.
template <class T, class Send>
void in_pieces(std::span<T> values, Send send) {
  constexpr std::size_t largest = std::size_t{1} << 27U;
  for (std::size_t at = 0; at < values.size(); at += largest) {
    send(values.data() + at, static_cast<int>(std::min(largest, values.size() - at)));
  }
}

template <class T>
void add_up(std::span<std::byte> bytes, double weight, MPI_Datatype type) {
  const std::span values(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T));
  if (weight != 1) {
    // A rank without rows adds nothing, even if its mean over them is NaN.
    for (T& value : values) value = weight == 0 ? T{0} : value * static_cast<T>(weight);
  }
  in_pieces(values, [&](T* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, session::ranks());
  });
}

bool is_single(DType dtype) { return dtype == DType::f32 || dtype == DType::c64; }
bool is_double(DType dtype) { return dtype == DType::f64 || dtype == DType::c128; }

Result weighted_sum(Members grads, double weight) {
  for (const TensorInfo& info : grads.table) {
    if (is_single(info.dtype) || is_double(info.dtype)) continue;
    return Result::failure("cannot add up '" + std::string(info.name) + "': it is not floating-point");
  }
  for (const TensorInfo& info : grads.table) {
    if (is_double(info.dtype)) {
      add_up<double>(grads.bytes(info), weight, MPI_DOUBLE);
    } else {
      add_up<float>(grads.bytes(info), weight, MPI_FLOAT);
    }
  }
  return {};
}

// Tells apart ranks that make different calls, or run different builds or settings.
std::int64_t digest_of(std::string_view call, std::initializer_list<Members> parts) {
  std::int64_t digest = scalar::hash(call);
  for (const Members& part : parts) {
    for (const TensorInfo& info : part.table) {
      digest = scalar::random_bits(digest, scalar::hash(info.name));
      digest = scalar::random_bits(digest, static_cast<std::int64_t>(info.dtype));
      for (int axis = 0; axis < info.rank; ++axis) digest = scalar::random_bits(digest, info.shape[axis]);
    }
  }
  return digest;
}

}  // namespace

World::World() {
  session::enter();
  MPI_Comm_rank(session::ranks(), &rank_);
  MPI_Comm_size(session::ranks(), &size_);
}

World::~World() { session::leave(); }

void World::abort(int exit_status) const {
  MPI_Abort(MPI_COMM_WORLD, exit_status);
  std::_Exit(exit_status);
}

Result World::broadcast_members(std::initializer_list<Members> parts) const {
  if (const auto roll = session::call_roll(digest_of("broadcast", parts)); !roll.result) return roll.result;
  for (const Members& part : parts) {
    for (const TensorInfo& info : part.table) {
      in_pieces(part.bytes(info),
                [](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, 0, session::ranks()); });
    }
  }
  return {};
}

Result World::average_members(Members grads, std::int64_t rows) const {
  const session::Roll roll = session::call_roll(digest_of("average", {grads}), rows);
  if (!roll.result) return roll.result;
  // Every rank learns of a bad count, so that all fail together.
  if (std::ranges::min(roll.rows) < 0)
    return Result::failure("cannot average: a rank has a negative number of rows");
  const double all_rows = std::accumulate(roll.rows.begin(), roll.rows.end(), 0.0);
  if (all_rows == 0) return Result::failure("cannot average: no rank has any rows");
  return weighted_sum(grads, static_cast<double>(rows) / all_rows);
}

Result World::average(double& value, std::int64_t rows) const {
  const TensorInfo table[] = {{"value", DType::f64}};
  return average_members({table, reinterpret_cast<std::byte*>(&value)}, rows);
}

Result World::sum_members(Members grads) const {
  if (const auto roll = session::call_roll(digest_of("sum", {grads})); !roll.result) return roll.result;
  return weighted_sum(grads, 1);
}

}  // namespace ingot::mpi
