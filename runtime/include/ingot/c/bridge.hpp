// What a generated descriptor is made of: the way from the arguments of C to the functions of C++. The
// templates are `static`, as two plug-ins whose graphs have one name would otherwise share them.
#pragma once

#include <initializer_list>

#include "ingot/generated.hpp"
#include "ingot/members.hpp"
#include "ingot/model.h"

namespace ingot::c {

static_assert(INGOT_MAX_RANK == max_rank && INGOT_BF16 == static_cast<int>(DType::bf16) &&
              INGOT_NO_MEMORY == static_cast<int>(Status::Code::no_memory));

constexpr ingot_status status_of(Status status) {
  return {static_cast<std::int32_t>(status.code()), status.message()};
}

// The check of an argument that C's types cannot enforce, with the message for its failure.
struct Needed {
  bool is_fit;
  const char* complaint;
};

inline bool is_aligned(const void* object) {
  return reinterpret_cast<std::uintptr_t>(object) % INGOT_ALIGNMENT == 0;
}
inline bool is_object(const void* object) { return object != nullptr && is_aligned(object); }
inline Needed need_params(const void* x) {
  return {is_object(x), "the params are null, or not aligned to 64 bytes"};
}
inline Needed need_grads(const void* x) {
  return {is_object(x), "the grads are null, or not aligned to 64 bytes"};
}
inline Needed need_state(const void* x) {
  return {is_object(x), "the state is null, or not aligned to 64 bytes"};
}
inline Needed need_prepared(const void* x) {
  return {is_object(x), "the snapshot is null, or not aligned to 64 bytes"};
}
inline Needed need_accumulator(const void* x) {
  return {is_object(x), "an accumulator is null, or not aligned to 64 bytes"};
}
inline Needed need_accumulators(const ingot_input_span* spans, std::size_t place) {
  return {spans == nullptr || is_aligned(spans[place].data), "the accumulators are not aligned to 64 bytes"};
}

// Runs `work` if all arguments pass their checks. `work` returns nothing, a Status or an ingot_status.
template <class Work>
[[gnu::always_inline]] static inline ingot_status with(std::initializer_list<Needed> arguments,
                                                       const Work& work) {
#pragma GCC unroll 8
  for (const Needed& argument : arguments) {
    if (!argument.is_fit) return {INGOT_REFUSED, argument.complaint};
  }
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    return status_of({});
  } else if constexpr (std::is_same_v<decltype(work()), Status>) {
    return status_of(work());
  } else {
    return work();
  }
}

template <class T>
static T& as(void* object) {
  return *static_cast<T*>(object);
}

template <class T>
static const T& as(const void* object) {
  return *static_cast<const T*>(object);
}

// C may write anywhere in its gradients, and need not have initialised them.
template <class Grads>
static Grads& lent(Grads& grads) {
  const Members members = members_of(grads);
  for (const TensorInfo& info : members.table) members.lend(info);
  return grads;
}

template <class T>
static const T& or_zeros(const T* given) {
  static constexpr T zeros{};
  return given != nullptr ? *given : zeros;
}

// A pointer and a size from C, which convert to whichever std::span they initialise.
template <class Void>
struct AnySpan {
  template <class Span, class T = typename Span::element_type>
  operator Span() const {
    return {static_cast<T*>(data), data != nullptr ? size : 0};
  }

  Void* data;
  std::size_t size;
};

template <class Span>
auto span_at(const Span* spans, std::size_t place) {
  const Span span = spans != nullptr ? spans[place] : Span{};
  return AnySpan<std::remove_pointer_t<decltype(span.data)>>{span.data, span.size};
}

inline std::span<const std::int32_t> features_at(const std::int32_t* data, std::size_t count) {
  return {data, data != nullptr ? count : 0};
}

template <class Dims>
static Dims dims_from(const std::ptrdiff_t* given) {
  detail::DimArray<Dims> values{};
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = given == nullptr || given[i] == 0 ? unset : given[i] == INGOT_ZERO_DIM ? 0 : given[i];
  return __builtin_bit_cast(Dims, values);
}

// The elements of a tensor at these dims, all of which are given.
template <class Dims>
static std::size_t size_at(const ingot_tensor& tensor, const Dims& dims) {
  auto values = detail::values_of(dims);
  for (Index& value : values) value = value < 0 ? 0 : value;
  std::array<Index, max_rank> shape{};
  if (tensor.shape_at != nullptr) tensor.shape_at(values.data(), shape.data());
  std::size_t size = 1;
  for (int axis = 0; axis < tensor.rank; ++axis)
    size *= static_cast<std::size_t>(tensor.shape_at != nullptr ? shape[axis] : tensor.largest_shape[axis]);
  return size;
}

class CallersPool final : public ThreadPool {
 public:
  explicit CallersPool(ingot_thread_pool pool) : pool_(pool) {}

  void run(int count, Task task, void* context) override { pool_.run(pool_.owner, count, task, context); }
  Threads threads(int count) { return {count > 1 ? count : 1, pool_.run != nullptr ? this : nullptr}; }

 private:
  ingot_thread_pool pool_;
};

namespace {

// A workspace and all that it refers to, at the start of the caller's memory.
template <class Workspace>
class PlacedWorkspace {
 public:
  static std::size_t bytes(const ingot_workspace_options* given, const std::ptrdiff_t* largest) {
    return WorkspaceNeeds::header_in_c + Workspace::bytes(options_from(or_zeros(given), largest));
  }

  static void* make(void* memory, std::size_t size, const ingot_workspace_options* given,
                    const std::ptrdiff_t* largest) {
    static_assert(sizeof(PlacedWorkspace) + INGOT_ALIGNMENT <= WorkspaceNeeds::header_in_c);
    if (memory == nullptr || size < bytes(given, largest)) return nullptr;
    const std::span all(static_cast<std::byte*>(memory), size);
    const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(memory)) % INGOT_ALIGNMENT;
    return ::new (&all[skipped])
        PlacedWorkspace(all.subspan(WorkspaceNeeds::header_in_c), or_zeros(given), largest);
  }

  static Needed need(const void* placed) {
    if (placed == nullptr)
      return {false, "the workspace is null: making one gives that where its memory is too small"};
    return {is_aligned(placed) && as<PlacedWorkspace>(placed).entry_ == &entry,
            "the workspace was not made for this entry"};
  }

  static Workspace& in(void* placed) { return as<PlacedWorkspace>(placed).workspace_; }

 private:
  PlacedWorkspace(std::span<std::byte> memory, const ingot_workspace_options& given,
                  const std::ptrdiff_t* largest)
      : pool_(given.pool),
        workspace_(memory, options_from(given, largest, pool_.threads(given.threads).pool)) {}

  static typename Workspace::Options options_from(const ingot_workspace_options& given,
                                                  const std::ptrdiff_t* largest, ThreadPool* pool = nullptr) {
    typename Workspace::Options options{{given.threads, pool},
                                        largest != nullptr ? largest[0] : 0,
                                        given.serves == 0 ? Serves::all : static_cast<Serves>(given.serves),
                                        given.caller_flushes_denormals};
    if constexpr (requires { options.dims; }) options.dims = dims_from<decltype(options.dims)>(largest);
    return options;
  }

  static inline char entry = 0;  // only its address counts

  const char* entry_ = &entry;
  CallersPool pool_;
  Workspace workspace_;
};

}  // namespace

}  // namespace ingot::c
