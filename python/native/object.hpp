// Python's objects and errors, as C++ has them: a reference that releases itself, and an exception.
#pragma once

#include <Python.h>

#include <memory>
#include <new>

namespace ingot::python {

// Python's own error has been set, and is on its way to the caller.
struct Raised {};

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

// Takes over the new reference that a function of Python's gave, or its error.
inline Object owned(PyObject* result) {
  if (result == nullptr) throw Raised{};
  return Object(result);
}

// The format is that of PyErr_Format.
template <class... Args>
[[noreturn]] void raise(PyObject* type, const char* format, Args... args) {
  PyErr_Format(type, format, args...);
  throw Raised{};
}

// Wraps a function that throws as one that Python can call.
template <Object (*Function)(PyObject* arguments)>
PyObject* exported(PyObject* /*module*/, PyObject* arguments) {
  try {
    return Function(arguments).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_SystemError, "a fault in Ingot itself: %s", error.what());
  }
}

}  // namespace ingot::python
