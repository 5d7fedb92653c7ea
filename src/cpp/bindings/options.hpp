// The one way that options cross from Python: in a dict, read by the lists in options/lists.hpp.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "options/lists.hpp"

namespace linregc::bindings {

namespace py = pybind11;

// An entry of the dict. A value of the wrong kind raises a TypeError or ValueError that names it.
class GivenOption {
 public:
  // A column of keys must have `rows` of them.
  GivenOption(const char* name, py::handle value, Index rows)
      : name_(name), value_(value), rows_(rows) {}

  template <class Field, class Rule>
  void read(Field& field, const Rule& /*for C alone*/) const {
    read(field);
  }
  template <class Enum>
  void read(Enum& field, const lists::Choices& choices) const {
    field = static_cast<Enum>(position_among(choices.names));
  }
  void read(int& field, lists::ThreadCount /*rule*/) const;
  void read(Index& field, lists::NotNegative /*rule*/) const;
  void read(double& field, lists::NoneIsDefault /*rule*/) const;
  void read(std::optional<double>& field, lists::Automatic /*rule*/) const;
  void read(LinearModel& field, const lists::WeightsOr& rule) const;

 private:
  void read(bool& field) const;
  void read(double& field) const;
  void read(Index& field) const;
  void read(std::uint64_t& field) const;
  void read(std::vector<double>& field) const;
  void read(std::vector<Index>& field) const;
  // These two take a list of contiguous int64 arrays, and borrow them.
  void read(std::vector<const Index*>& field) const;
  void read(const Index*& field) const;
  void read(std::vector<TrainAndTest>& field) const;
  void read(py::handle& field) const { field = value_; }
  template <class T>
  void read(std::optional<T>& field) const {
    field.reset();
    if (!value_.is_none()) read(field.emplace());
  }

  // `alternative` says what else the option could have been.
  int position_among(std::initializer_list<const char*> names,
                     const char* alternative = nullptr) const;
  [[nodiscard]] std::string complaint(const std::string& rule, const std::string& aside = "") const;

  const char* name_;
  py::handle value_;
  Index rows_;
};

// Visits the options that a dict may hold, as visit(name, field, rule).
template <class Options, class Visit>
void for_each_key(Options& options, const Visit& visit) {
  using lists::for_each_option;  // the binding's own structs have theirs beside them
  for_each_option(options, [&](std::string_view name, auto& field, const auto& /*in_c*/,
                               [[maybe_unused]] const auto& rule) {
    if constexpr (!std::is_same_v<decltype(field), MatrixView&>) visit(name, field, rule);
  });
}

// The characters of a key, without a copy.
std::string_view text_of(py::handle key);

// An option that is absent keeps its default, and an unknown one raises a TypeError. Numbers,
// booleans and choices are read without allocating, which a small fit would notice.
template <class Options>
Options read_options(const py::dict& given, Index rows = 0) {
  Options options;
  for (const auto& item : given) {
    const std::string_view key = text_of(item.first);
    bool is_known = false;
    for_each_key(options, [&](std::string_view name, auto& field, const auto& rule) {
      if (name != key) return;
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a name is a whole literal
      GivenOption(name.data(), item.second, rows).read(field, rule);
      is_known = true;
    });
    if (!is_known) throw py::type_error("unknown option " + std::string(py::repr(item.first)));
  }
  return options;
}

// Adds a function to the extension, and records in OPTION_NAMES the options that it takes.
template <class Options, class Function>
void define(py::module_& module, const char* name, Function function) {
  module.def(name, function);
  Options options;
  py::list keys;
  for_each_key(options, [&](std::string_view key, const auto& /*field*/, const auto& /*rule*/) {
    keys.append(py::str(key.data(), key.size()));
  });
  module.attr("OPTION_NAMES")[name] = keys;
}

// The options of a prediction.
struct PredictOptions : RunOptions {
  Missing missing = Missing::raise;
};

template <class Visit>
void for_each_option(PredictOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION_AS(missing, lists::Choices{{"raise", "nan"}});
}

}  // namespace linregc::bindings
