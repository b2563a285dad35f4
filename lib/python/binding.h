// What the files of the binding share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <memory>
#include <string>
#include <string_view>

#include "feedbench/core/error.h"

namespace feedbench {

namespace py = nanobind;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

inline py::bytes bytes_of(std::string_view text) { return py::bytes(text.data(), text.size()); }
inline std::string_view text_in(const py::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Python handles signals only between its own steps, so a long wait calls this.
inline void raise_pending_signal() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::python_error();
}

/// Owns `object`, but never deletes it in a forked process, where its threads are gone and its
/// locks may be held for good.
template <class Object>
std::shared_ptr<Object> kept_after_fork(Object* object) {
  return {object, [made_in = getpid()](const Object* kept) {
            if (getpid() == made_in) delete kept;
          }};
}

/// Sets `value` from a dictionary, unless that has None or nothing for `key`. Throws UsageError.
template <class Value>
void take_from(const py::dict& given, const char* key, Value& value) {
  if (!given.contains(key)) return;
  const py::object found = given[key];
  if (found.is_none()) return;
  if constexpr (std::is_same_v<Value, bool>) {
    value = static_cast<bool>(py::bool_(found));
  } else if (!py::try_cast(found, value)) {
    throw UsageError(std::string(key) + " cannot be " + py::repr(found).c_str());
  }
}

}  // namespace feedbench

// In place of nanobind's own, which takes no bytes: a path need not be UTF-8.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle given, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    Py_ssize_t size = 0;
    const char* text = nullptr;
    if (PyBytes_Check(given.ptr())) {
      text = PyBytes_AsString(given.ptr());
      size = PyBytes_Size(given.ptr());
    } else {
      text = PyUnicode_AsUTF8AndSize(given.ptr(), &size);
    }
    text != nullptr ? static_cast<void>(value.assign(text, size)) : PyErr_Clear();
    return text != nullptr;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_FromStringAndSize(text.data(), std::ssize(text));
  }
};
