#include "mpi/session.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

namespace ingot::mpi::session {
namespace {

// Plain data, since a static World may end after any other static object.
struct Session {
  std::optional<MPI_Comm> ranks{};
  int worlds = 0;
  bool is_exiting = false;          // and MPI is ours to end
  std::optional<int> ended_rank{};  // after which no rank calls the roll again
};

constinit Session current;

struct Answer {
  std::int64_t is_ending = 0;
  std::int64_t digest = 0;
  std::int64_t rows = 0;
};

std::vector<Answer> exchange(const Answer& own) {
  if (current.ended_rank) return {};
  int size = 0;
  MPI_Comm_size(ranks(), &size);
  std::vector<Answer> answers(size);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, answers.data(), sizeof own, MPI_BYTE, ranks());
  const auto ending = std::ranges::find(answers, 1, &Answer::is_ending);
  if (ending != answers.end()) current.ended_rank = static_cast<int>(ending - answers.begin());
  return answers;
}

// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, whoever calls it.
void answer_when_finalising() {
  const auto answer = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*context*/) -> int {
    exchange({.is_ending = 1});
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, answer, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

// A call of `exit` skips the destructors of local Worlds. MPI is then left open, and mpirun ends the job.
void finalise_if_done() {
  if (!current.is_exiting || current.worlds > 0) return;
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) MPI_Finalize();
}

void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  std::atexit([] {
    current.is_exiting = true;
    finalise_if_done();
  });
}

}  // namespace

void enter() {
  ++current.worlds;
  if (current.ranks) return;
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) start_mpi();
  MPI_Comm_dup(MPI_COMM_WORLD, &current.ranks.emplace());
  answer_when_finalising();
}

void leave() {
  --current.worlds;
  finalise_if_done();
}

MPI_Comm ranks() { return *current.ranks; }

Roll call_roll(std::int64_t digest, std::int64_t rows) {
  const std::vector<Answer> answers = exchange({.digest = digest, .rows = rows});
  if (current.ended_rank) {
    return {Result::failure("rank " + std::to_string(*current.ended_rank) +
                            " has ended without making this call; every rank must make the same calls")};
  }
  Roll roll;
  for (const Answer& answer : answers) {
    if (answer.digest != digest) {
      return {
          Result::failure("the ranks hold different tensors, or make different calls; run one build with the "
                          "same settings on all")};
    }
    roll.rows.push_back(answer.rows);
  }
  return roll;
}

}  // namespace ingot::mpi::session
