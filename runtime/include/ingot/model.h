// What all compiled graphs share in C99, and the descriptor by which a host uses one that it loads at run
// time. See docs/c-api.md.
#ifndef INGOT_MODEL_H
#define INGOT_MODEL_H

// NOLINTBEGIN: this is C, which the checks for C++ would rewrite.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The version goes up when a struct here changes. A host checks it before it reads any other member.
#define INGOT_MODEL_VERSION 1
#define INGOT_MAX_RANK 8

// The alignment of parameters, gradients, state, snapshots and accumulators.
#define INGOT_ALIGNMENT 64
#ifdef _MSC_VER
#define INGOT_ALIGNED __declspec(align(INGOT_ALIGNMENT))
#else
#define INGOT_ALIGNED __attribute__((aligned(INGOT_ALIGNMENT)))
#endif

#if !defined(INGOT_BUILDS_SHARED_LIBRARY)
#define INGOT_EXPORT
#elif defined(_WIN32)
#define INGOT_EXPORT __declspec(dllexport)
#else
#define INGOT_EXPORT __attribute__((visibility("default")))
#endif

enum {
  INGOT_OK,
  INGOT_REFUSED,   // the arguments do not fit; nothing was written
  INGOT_BAD_DATA,  // such as an index out of range, weights that saturate, or a gradient that is not finite
  INGOT_OLD_CPU,   // the CPU lacks instructions that the build uses
  INGOT_NO_MEMORY,
  INGOT_FILE_ERROR
};

// The message of a file's or an optimiser's failure lasts until the thread's next one. Any other lasts for
// ever.
typedef struct ingot_status {
  int32_t code;
  const char* message;
} ingot_status;

enum {
  INGOT_F32,
  INGOT_F64,
  INGOT_I8,
  INGOT_U8,
  INGOT_I16,
  INGOT_I32,
  INGOT_I64,
  INGOT_BOOL,
  INGOT_C64,
  INGOT_C128,
  INGOT_F16,
  INGOT_BF16
};

// Among the dims that a caller gives, 0 leaves one open, and this says that it is 0.
#define INGOT_ZERO_DIM (-2)

// `run` calls task(context, 0) to task(context, count - 1), in any order, and returns when all have ended.
typedef struct ingot_thread_pool {
  void (*run)(void* owner, int count, void (*task)(void* context, int index), void* context);
  void* owner;
} ingot_thread_pool;

enum { INGOT_SERVES_INFER = 1, INGOT_SERVES_FORWARD_AND_BACKWARD = 2, INGOT_SERVES_FORWARD_BACKWARD = 4 };

// Zeros give one thread, and all functions.
typedef struct ingot_workspace_options {
  int32_t threads;
  ingot_thread_pool pool;
  int32_t serves;
  bool caller_flushes_denormals;
} ingot_workspace_options;

enum { INGOT_SGD, INGOT_ADAMW, INGOT_RADAM, INGOT_RANGER };

// For the parameters whose names match, in which * is any text. A null member changes nothing.
typedef struct ingot_parameter_setting {
  const char* pattern;
  const double *learning_rate_scale, *weight_decay, *min, *max;
  const bool *frozen, *sparse;
} ingot_parameter_setting;

// Start from a method's defaults. A method ignores the members that it has no use for.
typedef struct ingot_optimiser_options {
  int32_t method;
  double learning_rate, weight_decay, momentum, beta1, beta2, epsilon, lookahead_rate;
  int32_t lookahead_period;
  bool nesterov, decoupled_weight_decay;
  double max_grad_norm;  // 0 for no clipping
  int32_t threads;
  ingot_thread_pool pool;
  const char* name;  // tells optimisers apart in a checkpoint
  const ingot_parameter_setting* settings;
  size_t setting_count;
} ingot_optimiser_options;

typedef struct ingot_optimiser ingot_optimiser;

// A number of the caller's to keep in a checkpoint, such as the epoch.
typedef struct ingot_counter {
  const char* name;
  int64_t* value;
} ingot_counter;

// What a checkpoint holds beside the parameters and the state.
typedef struct ingot_progress {
  ingot_optimiser* const* optimisers;
  size_t optimiser_count;
  const ingot_counter* counters;
  size_t counter_count;
} ingot_progress;

// The rest is the descriptor.

typedef struct ingot_dim {
  const char* name;
  ptrdiff_t min, max;
  ptrdiff_t offset_in_state;  // of the ptrdiff_t that holds its present value, or -1
} ingot_dim;

enum { INGOT_FIXED_AXIS = -1, INGOT_COMPUTED_AXIS = -2 };
enum {
  INGOT_LEARNED = 1,   // state that belongs with the weights
  INGOT_IN_INFER = 2,  // an input that `infer` needs, or an output that it writes
  INGOT_LOSS = 4,
  INGOT_MARKS_ROWS =
      8  // a gradient that knows its touched rows; set the byte after it before you write to it
};

typedef struct ingot_tensor {
  const char* name;  // as in the graph, where it may hold zero bytes
  size_t name_length;
  int32_t dtype, rank;
  ptrdiff_t largest_shape[INGOT_MAX_RANK];
  int8_t dim_of_axis[INGOT_MAX_RANK];  // its place among the model's dims, or one of the two kinds above
  void (*shape_at)(const ptrdiff_t* dims, ptrdiff_t* shape);  // null where the shape is fixed
  uint32_t flags;
  size_t offset;  // in bytes, within the parameters, gradients or state
} ingot_tensor;

typedef struct ingot_tensors {
  const ingot_tensor* items;
  size_t count;
} ingot_tensors;

// Sizes count elements. Null data leaves a span empty.
typedef struct ingot_input_span {
  const void* data;
  size_t size;
} ingot_input_span;

typedef struct ingot_output_span {
  void* data;
  size_t size;
} ingot_output_span;

// A function reads only the members that its namesake in C++ takes. Each list follows the descriptor's, or is
// null.
typedef struct ingot_call {
  const void* params;
  const void* prepared;
  void* state;
  void* grads;
  const ingot_input_span *inputs, *accumulators;
  const ingot_output_span *outputs, *input_grads;
  const ptrdiff_t* dims;
  void* workspace;
  uint64_t seed;
} ingot_call;

typedef struct ingot_accumulator {
  size_t input;  // its place among the entry's
  size_t bytes;
  ingot_status (*refresh)(const void* prepared, const int32_t* features, size_t count, void* accumulator);
  ingot_status (*update)(const void* prepared, const void* parent, const int32_t* added, size_t added_count,
                         const int32_t* removed, size_t removed_count, void* child);
} ingot_accumulator;

// Here and below, a function that the model lacks is null.
typedef struct ingot_entry {
  const char* name;  // empty for the default entry
  size_t name_length;
  ingot_tensors inputs, outputs, input_grads;
  const ingot_accumulator* accumulators;
  size_t accumulator_count;
  const size_t* trained;  // places among the gradients
  size_t trained_count;
  ptrdiff_t streamed_dim;  // its place among the dims, or -1 unless the entry takes one block by block
  // The options and the largest dims may be null. The result is null if the memory is too small.
  size_t (*workspace_bytes)(const ingot_workspace_options* options, const ptrdiff_t* largest);
  void* (*make_workspace)(void* memory, size_t bytes, const ingot_workspace_options* options,
                          const ptrdiff_t* largest);
  ingot_status (*zero_grads)(void* grads);
  // Faster for large tables, if the gradients began as zero bytes and only the model's functions write to
  // them.
  ingot_status (*zero_touched_grads)(void* grads);
  ingot_status (*infer)(const ingot_call* call);
  ingot_status (*infer_from_accumulators)(const ingot_call* call);
  ingot_status (*forward)(const ingot_call* call);
  ingot_status (*backward)(const ingot_call* call);
  ingot_status (*forward_backward)(const ingot_call* call);
} ingot_entry;

// The state may be null unless it has learned members, and so may the cache.
typedef struct ingot_files {
  ingot_status (*load_weights)(const char* path, void* params, void* state);
  ingot_status (*save_weights)(const char* path, const void* params, const void* state);
  ingot_status (*load_prepared)(const char* path, const char* cache, void* state, const void** prepared,
                                void** owner);
  void (*unload)(void* owner);
} ingot_files;

typedef struct ingot_model ingot_model;

typedef struct ingot_training {
  ingot_optimiser_options (*optimiser_defaults)(int32_t method);
  ingot_status (*make_optimiser)(const ingot_model* model, const ingot_entry* entry, void* params,
                                 const void* grads, const ingot_optimiser_options* options,
                                 ingot_optimiser** optimiser);
  void (*free_optimiser)(ingot_optimiser* optimiser);
  ingot_status (*step)(ingot_optimiser* optimiser);
  int64_t (*steps_taken)(const ingot_optimiser* optimiser);
  double (*grad_norm)(const ingot_optimiser* optimiser);
  ingot_status (*set_learning_rate)(ingot_optimiser* optimiser, double rate);
  ingot_status (*save_checkpoint)(const char* path, const void* params, const void* state,
                                  const ingot_progress* progress);
  ingot_status (*load_checkpoint)(const char* path, void* params, void* state,
                                  const ingot_progress* progress);
} ingot_training;

struct ingot_model {
  int32_t version;
  const char* name;
  const ingot_dim* dims;  // the batch is the first
  size_t dim_count;
  ingot_tensors params, grads, state;
  size_t params_bytes, grads_bytes, state_bytes, prepared_bytes;
  const ingot_entry* entries;
  size_t entry_count;
  ingot_status (*init_params)(void* params, uint64_t seed);
  ingot_status (*reset_state)(void* state);
  ingot_status (*prepare)(const void* params, void* prepared);
  const void* (*embedded_params)(void);
  const void* (*embedded_prepared)(void);
  ingot_status (*prepare_embedded)(void* prepared);
  ingot_status (*load_embedded_state)(void* state);
  const ingot_files* files;
  const ingot_training* training;
};

// Every shared library of a graph has this, so that a host need not know the graph's name.
INGOT_EXPORT const ingot_model* ingot_get_model(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND

#endif
