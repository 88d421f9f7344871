// The module ingot._reader: the compiler's own reader, so that the builder needs no rules for shapes. A fault
// in a graph is a ValueError with the message and the line.
#include "compiler/reader/reader.hpp"

#include <nlohmann/json.hpp>

#include "python/native/object.hpp"

namespace ingot::python {
namespace {

const char* const file_name = "graph";

nlohmann::json json_of(const ir::Dim& size) {
  return size.is_fixed() ? nlohmann::json(size.fixed()) : nlohmann::json(to_string(size));
}

// Calls read(text) for a graph's text, and gives the result as JSON.
template <class Read>
Object reading(PyObject* arguments, Read read) {
  const char* text = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &text) == 0) throw Raised{};
  try {
    return owned(PyUnicode_FromString(read(text).dump().c_str()));
  } catch (const ir::Error& error) {
    const int line = error.location().file == file_name ? error.location().line : 0;
    PyErr_SetObject(PyExc_ValueError, owned(Py_BuildValue("yi", error.what(), line)).get());
    throw Raised{};
  }
}

Object outline(PyObject* arguments) {
  return reading(arguments, [](const char* text) {
    const compiler::Outline found = compiler::outline_of(text, file_name);
    nlohmann::json result{{"dims", nlohmann::json::object()}, {"types", nlohmann::json::object()}};
    for (const auto& [name, size] : found.dims) result["dims"][name] = json_of(size);
    for (const auto& [name, type] : found.types) {
      auto shape = nlohmann::json::array();
      for (const ir::Dim& size : type.shape) shape.push_back(json_of(size));
      result["types"][name] = nlohmann::json::array({name_of(type.dtype), shape});
    }
    return result;
  });
}

Object check(PyObject* arguments) {
  return reading(arguments, [](const char* text) {
    compiler::parse_graph(text, file_name);
    return nlohmann::json();
  });
}

}  // namespace
}  // namespace ingot::python

PyMODINIT_FUNC PyInit__reader() {  // NOLINT: Python chooses the name
  using namespace ingot::python;
  static PyMethodDef methods[] = {{"outline", exported<outline>, METH_VARARGS, nullptr},
                                  {"check", exported<check>, METH_VARARGS, nullptr},
                                  {}};
  static PyModuleDef module{PyModuleDef_HEAD_INIT, "_reader", nullptr, 0, methods, {}, {}, {}, {}};
  return PyModule_Create(&module);
}
