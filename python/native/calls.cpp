// The module ingot._calls: the way from a dict of arrays into a generated function. It is native only because
// a small net's call is shorter than the Python that would check its arguments.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ingot/model.h"
#include "python/native/object.hpp"

namespace ingot::python {
namespace {

constexpr std::ptrdiff_t unknown = -1;
using Sizes = std::span<const std::ptrdiff_t>;

// One input or result of a function.
struct Slot {
  const ingot_tensor* tensor;
  PyObject *name, *dtype;
  std::size_t place;  // among the call's inputs or, for a result, its outputs and then its input gradients
};

// All that the calls of one function have in common.
struct Plan {
  Object kept;  // the arguments that it was made from, which own all objects below
  const ingot_model* model = nullptr;
  const ingot_entry* entry = nullptr;
  ingot_status (*function)(const ingot_call*) = nullptr;
  std::vector<Slot> inputs{}, results{};
  PyObject *error = nullptr, *array_type = nullptr, *allocate = nullptr, *conform = nullptr,
           *check_names = nullptr;
  Object dtype_attribute = owned(PyUnicode_InternFromString("dtype"));
};

// An array whose memory is ours until the call ends.
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { PyBuffer_Release(&view_); }

  // Fails, without an error, unless generated code can use the array as it is.
  bool take(const Plan& plan, const Slot& slot, PyObject* array, int access) {
    if (PyObject_TypeCheck(array, reinterpret_cast<PyTypeObject*>(plan.array_type)) == 0) return false;
    const Object dtype = owned(PyObject_GetAttr(array, plan.dtype_attribute.get()));
    if (PyObject_RichCompareBool(dtype.get(), slot.dtype, Py_EQ) != 1) return false;
    if (PyObject_GetBuffer(array, &view_, PyBUF_C_CONTIGUOUS | access) != 0) {
      PyErr_Clear();
      return false;
    }
    if (reinterpret_cast<std::uintptr_t>(view_.buf) % std::min<Py_ssize_t>(view_.itemsize, 8) == 0)
      return true;
    PyBuffer_Release(&view_);
    return false;
  }

  [[nodiscard]] bool is_taken() const { return view_.obj != nullptr; }
  [[nodiscard]] Sizes shape() const { return {view_.shape, static_cast<std::size_t>(view_.ndim)}; }
  [[nodiscard]] ingot_output_span span() const {
    return {view_.buf, static_cast<std::size_t>(view_.len / view_.itemsize)};
  }

 private:
  Py_buffer view_{};
};

// The values of a call's dims, as its arrays tell them.
class Dims {
 public:
  Dims(const Plan& plan, const void* state) : plan_(plan), values_(plan.model->dim_count, unknown) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const std::ptrdiff_t offset = plan.model->dims[i].offset_in_state;
      if (offset >= 0) std::memcpy(&values_[i], static_cast<const char*>(state) + offset, sizeof offset);
    }
  }

  void learn(const Slot& slot, Sizes shape) {
    if (std::ssize(shape) != slot.tensor->rank) refuse(slot, shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto dim = slot.tensor->dim_of_axis[axis];
      if (dim < 0 || values_[dim] != unknown) continue;
      const ingot_dim& range = plan_.model->dims[dim];
      if ((shape[axis] < range.min && dim != plan_.entry->streamed_dim) || shape[axis] > range.max) {
        raise(plan_.error, "%R has %zd along axis %zu, but the dim '%s' is from %zd to %zd", slot.name,
              shape[axis], axis, range.name, range.min, range.max);
      }
      values_[dim] = shape[axis];
    }
  }

  // A dim that no array has is one that the function does not read.
  void complete() {
    for (std::size_t i = 0; i < values_.size(); ++i)
      values_[i] = values_[i] == unknown ? plan_.model->dims[i].min : values_[i];
  }

  // The result is valid until the next call of `shape_of`.
  Sizes shape_of(const Slot& slot) {
    const auto rank = static_cast<std::size_t>(slot.tensor->rank);
    if (slot.tensor->shape_at == nullptr) return {slot.tensor->largest_shape, rank};
    slot.tensor->shape_at(values_.data(), shape_.data());
    return {shape_.data(), rank};
  }

  bool fits(const Slot& slot, Sizes shape) { return std::ranges::equal(shape, shape_of(slot)); }

  // The values as the C API takes them. No other member may be called afterwards.
  const std::ptrdiff_t* for_call() {
    std::ranges::replace(values_, 0, INGOT_ZERO_DIM);
    return values_.data();
  }

  [[noreturn]] void refuse(const Slot& slot, Sizes shape) {
    const bool has_rank = std::ssize(shape) == slot.tensor->rank;
    std::string given, wanted;
    for (const std::ptrdiff_t size : shape) given += (given.empty() ? "" : ", ") + std::to_string(size);
    for (int axis = 0; axis < slot.tensor->rank; ++axis) {
      const auto dim = slot.tensor->dim_of_axis[axis];
      wanted += axis == 0 ? "" : ", ";
      if (dim >= 0) wanted.append(plan_.model->dims[dim].name).append(has_rank ? "=" : "");
      if (has_rank) wanted += std::to_string(shape_of(slot)[axis]);
      if (!has_rank && dim < 0)
        wanted += dim == INGOT_FIXED_AXIS ? std::to_string(slot.tensor->largest_shape[axis]) : "?";
    }
    raise(plan_.error, "%R must have the shape [%s], but it has [%s]", slot.name, wanted.c_str(),
          given.c_str());
  }

 private:
  const Plan& plan_;
  std::vector<std::ptrdiff_t> values_;
  std::array<std::ptrdiff_t, INGOT_MAX_RANK> shape_{};
};

Object new_array(const Plan& plan, const Slot& slot, Sizes shape) {
  const Object sizes = owned(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t axis = 0; axis < std::ssize(shape); ++axis)
    PyTuple_SetItem(sizes.get(), axis, owned(PyLong_FromSsize_t(shape[axis])).release());
  return owned(PyObject_CallFunctionObjArgs(plan.allocate, sizes.get(), slot.dtype, nullptr));
}

// Inputs that the function does not need may be given too, so Python looks at the names only if some are odd.
void check_names(const Plan& plan, PyObject* inputs, PyObject* results) {
  const auto count = [](const std::vector<Slot>& slots, PyObject* given) {
    return std::ranges::count_if(slots,
                                 [=](const Slot& slot) { return PyDict_Contains(given, slot.name) == 1; });
  };
  if (count(plan.inputs, inputs) != std::ssize(plan.inputs) ||
      PyDict_Size(inputs) != std::ssize(plan.inputs) || count(plan.results, results) != PyDict_Size(results))
    owned(PyObject_CallFunctionObjArgs(plan.check_names, inputs, results, nullptr));
}

void borrow_input(const Plan& plan, const Slot& slot, PyObject* inputs, Borrowed& array) {
  const Object given = owned(PyObject_GetItem(inputs, slot.name));
  if (array.take(plan, slot, given.get(), PyBUF_SIMPLE)) return;
  const Object copy =
      owned(PyObject_CallFunctionObjArgs(plan.conform, slot.name, given.get(), slot.dtype, nullptr));
  if (!array.take(plan, slot, copy.get(), PyBUF_SIMPLE)) raise(plan.error, "%R is no array", slot.name);
}

void borrow_result(const Plan& plan, const Slot& slot, PyObject* given, Borrowed& array) {
  if (!array.take(plan, slot, given, PyBUF_WRITABLE))
    raise(plan.error, "the result %R needs a writable, C-contiguous array of %S", slot.name, slot.dtype);
}

// A stream's block that is no multiple of its strides makes the results' shapes look wrong, but is itself the
// fault. Only the generated function knows the strides. So it gets the dims without the inputs, which it must
// refuse, and it checks the block first.
void refuse_ragged_block(const Plan& plan, ingot_call without_arrays, Dims dims,
                         std::span<const ingot_input_span> inputs) {
  const auto is_empty = [](ingot_input_span input) { return input.size == 0; };
  if (plan.entry->streamed_dim < 0 || std::ranges::all_of(inputs, is_empty)) return;
  without_arrays.dims = dims.for_call();
  const std::string_view message = plan.function(&without_arrays).message;
  if (message.starts_with("a block of")) raise(plan.error, "%s", std::string(message).c_str());
}

template <class T>
T* pointer_from(unsigned long long address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): ctypes gives integers
}

// call(plan, inputs, results, params, prepared, state, grads, workspace, seed) adds the results that are
// missing.
Object call(PyObject* arguments) {
  PyObject *capsule = nullptr, *inputs = nullptr, *results = nullptr;
  unsigned long long params = 0, prepared = 0, state = 0, grads = 0, workspace = 0, seed = 0;
  if (PyArg_ParseTuple(arguments, "OO!O!KKKKKK", &capsule, &PyDict_Type, &inputs, &PyDict_Type, &results,
                       &params, &prepared, &state, &grads, &workspace, &seed) == 0)
    throw Raised{};
  const Plan& plan = *static_cast<const Plan*>(PyCapsule_GetPointer(capsule, nullptr));
  check_names(plan, inputs, results);

  Dims dims(plan, pointer_from<void>(state));
  std::vector<Borrowed> read(plan.inputs.size()), written(plan.results.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    borrow_input(plan, plan.inputs[i], inputs, read[i]);
    dims.learn(plan.inputs[i], read[i].shape());
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    PyObject* given = PyDict_GetItem(results, plan.results[i].name);
    if (given == nullptr) continue;
    borrow_result(plan, plan.results[i], given, written[i]);
    dims.learn(plan.results[i], written[i].shape());
  }
  dims.complete();

  ingot_call whole{};
  whole.params = pointer_from<void>(params);
  whole.prepared = pointer_from<void>(prepared);
  whole.state = pointer_from<void>(state);
  whole.grads = pointer_from<void>(grads);
  whole.workspace = pointer_from<void>(workspace);
  whole.seed = seed;

  std::vector<ingot_input_span> in(plan.entry->inputs.count);
  std::vector<ingot_output_span> out(plan.entry->outputs.count + plan.entry->input_grads.count);
  for (std::size_t i = 0; i < read.size(); ++i) {
    if (!dims.fits(plan.inputs[i], read[i].shape())) dims.refuse(plan.inputs[i], read[i].shape());
    in[plan.inputs[i].place] = {read[i].span().data, read[i].span().size};
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    const Slot& slot = plan.results[i];
    if (!written[i].is_taken()) {
      const Object fresh = new_array(plan, slot, dims.shape_of(slot));
      if (PyDict_SetItem(results, slot.name, fresh.get()) != 0) throw Raised{};
      borrow_result(plan, slot, fresh.get(), written[i]);
    }
    if (!dims.fits(slot, written[i].shape())) {
      refuse_ragged_block(plan, whole, dims, in);
      dims.refuse(slot, written[i].shape());
    }
    out[slot.place] = written[i].span();
  }

  whole.inputs = in.data();
  whole.outputs = out.data();
  whole.input_grads = out.data() + plan.entry->outputs.count;
  whole.dims = dims.for_call();
  PyThreadState* const thread = PyEval_SaveThread();
  const ingot_status status = plan.function(&whole);
  PyEval_RestoreThread(thread);
  if (status.code != INGOT_OK) raise(plan.error, "%s", status.message);
  return Object(Py_NewRef(results));
}

// Each item is (the tensor's address, its name, its dtype, its place).
std::vector<Slot> slots_from(PyObject* items) {
  std::vector<Slot> slots(PyTuple_Size(items));
  for (Py_ssize_t i = 0; Slot & slot : slots) {
    unsigned long long tensor = 0;
    if (PyArg_ParseTuple(PyTuple_GetItem(items, i++), "KUOk", &tensor, &slot.name, &slot.dtype,
                         &slot.place) == 0)
      throw Raised{};
    slot.tensor = pointer_from<const ingot_tensor>(tensor);
  }
  return slots;
}

// See ingot/_calls.pyi for the arguments.
Object plan(PyObject* arguments) {
  auto made = std::make_unique<Plan>(Plan{Object(Py_NewRef(arguments))});
  unsigned long long model = 0, entry = 0;
  int trains = 0;
  PyObject *inputs = nullptr, *results = nullptr;
  if (PyArg_ParseTuple(arguments, "KKpO!O!OOOOO", &model, &entry, &trains, &PyTuple_Type, &inputs,
                       &PyTuple_Type, &results, &made->error, &made->array_type, &made->allocate,
                       &made->conform, &made->check_names) == 0)
    throw Raised{};
  made->model = pointer_from<const ingot_model>(model);
  made->entry = pointer_from<const ingot_entry>(entry);
  made->function = trains != 0 ? made->entry->forward_backward : made->entry->infer;
  made->inputs = slots_from(inputs);
  made->results = slots_from(results);
  return owned(PyCapsule_New(made.release(), nullptr, [](PyObject* capsule) {
    delete static_cast<Plan*>(PyCapsule_GetPointer(capsule, nullptr));
  }));
}

}  // namespace
}  // namespace ingot::python

PyMODINIT_FUNC PyInit__calls() {  // NOLINT: Python chooses the name
  using namespace ingot::python;
  static PyMethodDef methods[] = {
      {"plan", exported<plan>, METH_VARARGS, nullptr}, {"call", exported<call>, METH_VARARGS, nullptr}, {}};
  static PyModuleDef module{PyModuleDef_HEAD_INIT, "_calls", nullptr, 0, methods, {}, {}, {}, {}};
  return PyModule_Create(&module);
}
