// A descriptor's functions for files. They need the library ingot::files.
#pragma once

#include <cstdio>
#include <vector>

#include "ingot/c/bridge.hpp"
#include "ingot/load_prepared.hpp"

namespace ingot::c {

// The message is kept in a plain array, since a thread-local destructor would keep a plug-in from being
// unloaded.
inline ingot_status status_of(const Result& result, std::int32_t code) {
  static thread_local char message[4096];
  if (result) return status_of({});
  std::snprintf(message, sizeof message, "%s", result.message());
  return {code, message};
}

// No exception may reach a caller in C.
template <class Work>
static ingot_status allocating(std::initializer_list<Needed> arguments, std::int32_t code, const Work& work) {
#ifdef __cpp_exceptions
  try {
#endif
    return with(arguments, [&] { return status_of(work(), code); });
#ifdef __cpp_exceptions
  } catch (const std::bad_alloc&) {
    return {INGOT_NO_MEMORY, "there is not enough memory"};
  }
#endif
}

inline Needed need_path(const char* path) { return {path != nullptr, "the path is null"}; }

namespace {

// `State` is void where the graph has none.
template <class Params, class State>
struct WeightFiles {
  static Needed need_any_state(const void* state) {
    if (state != nullptr) return need_state(state);
    return {detail::has_needed_state<Params>,
            "this net keeps running statistics in its state, so that may not be null"};
  }

  template <class Void>
  static auto parts(Void* params, Void* state) {
    std::vector all{members_of(as<Params>(params))};
    if constexpr (!std::is_void_v<State>) {
      if (state != nullptr) all.push_back(members_of(as<State>(state)));
    }
    return all;
  }

  static ingot_status load(const char* path, void* params, void* state) {
    return allocating({need_path(path), need_params(params), need_any_state(state)}, INGOT_FILE_ERROR, [=] {
      return detail::load_members(path, detail::Contents::weights, parts(params, state));
    });
  }

  static ingot_status save(const char* path, const void* params, const void* state) {
    return allocating({need_path(path), need_params(params), need_any_state(state)}, INGOT_FILE_ERROR, [=] {
      return detail::save_members(path, detail::Contents::weights, parts(params, state));
    });
  }

  template <class Prepared>
  static ingot_status load_prepared(const char* path, const char* cache, void* state, const void** prepared,
                                    void** owner) {
    const Needed need_results{prepared != nullptr && owner != nullptr, "the place for the snapshot is null"};
    return allocating({need_path(path), need_any_state(state), need_results}, INGOT_FILE_ERROR, [=] {
      const LoadOptions options{.cache = cache != nullptr ? cache : ""};
      auto kept = std::make_unique<std::shared_ptr<const void>>();
      std::shared_ptr<const Prepared> snapshot;
      Result loaded;
      if (state == nullptr || std::is_void_v<State>) {
        loaded = detail::load_prepared(path, snapshot, {}, options);
      } else if constexpr (!std::is_void_v<State>) {
        loaded = detail::load_prepared(path, snapshot, {members_of(as<State>(state))}, options);
      }
      if (!loaded) return loaded;
      *prepared = (*kept = snapshot).get();
      *owner = kept.release();
      return loaded;
    });
  }

  static void unload(void* owner) { delete static_cast<std::shared_ptr<const void>*>(owner); }

  template <class Prepared>
  static constexpr ingot_files functions{load, save, load_prepared<Prepared>, unload};
  static constexpr ingot_files functions_without_inference{load, save, nullptr, nullptr};
};

}  // namespace
}  // namespace ingot::c
