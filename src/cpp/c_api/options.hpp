// Between C's options structs and the C++ API's, by the lists in options/lists.hpp.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "c_api/translate.hpp"
#include "options/lists.hpp"

namespace linregc::c_api {

// Each sets a C++ field from C's. A C field of any other type does not compile.
template <class Field, class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
void read_field(const char* /*name*/, Field& field, Number given) {
  if constexpr (std::is_enum_v<Field>) {
    field = enum_of<Field>(given);
  } else {
    field = static_cast<Field>(given);
  }
}
inline void read_field(const char* name, MatrixView& field, const linregc_matrix& given) {
  field = view_of(name, given);
}
inline void read_field(const char* name, std::vector<double>& field, linregc_numbers given) {
  field = vector_of(name, given);
}
inline void read_field(const char* name, std::vector<Index>& field, linregc_indices given) {
  field = vector_of(name, given);
}
inline void read_field(const char* /*name*/, const Index*& field, const int64_t* given) {
  field = given;
}
inline void read_field(const char* name, std::vector<const Index*>& field, linregc_keys given) {
  field = keys_of(name, given);
}

// Calls visit(name, C++'s field, C's field, rule) for each option that the lists can translate.
template <class Options, class Struct, class Visit>
void for_each_shared_option(Options& options, Struct& c_options, const Visit& visit) {
  lists::for_each_option(
      options, [&]([[maybe_unused]] const char* name, [[maybe_unused]] auto& field,
                   [[maybe_unused]] const auto& in_c, [[maybe_unused]] auto rule) {
        constexpr bool is_in_c = std::is_invocable_v<decltype(in_c), Struct&>;
        if constexpr (is_in_c && !std::is_same_v<decltype(rule), lists::OtherFormInC>)
          visit(name, field, in_c(c_options), rule);
      });
}

// The C++ options that a C struct stands for.
template <class Options, class Struct>
Options read_options(const Struct& from) {
  Options options;
  set_run_options(options, from);
  for_each_shared_option(options, from,
                         []([[maybe_unused]] const char* name, auto& field, const auto& given,
                            [[maybe_unused]] auto rule) {
                           if constexpr (std::is_base_of_v<lists::NoneInC, decltype(rule)>) {
                             field = given == rule.value ? std::nullopt : std::optional(given);
                           } else {
                             read_field(name, field, given);
                           }
                         });
  return options;
}

// A C struct that holds the defaults of those C++ options. Its arrays are empty.
template <class Struct, class Options>
Struct defaults_of() {
  Options options;
  Struct defaults{};
  for_each_shared_option(options, defaults,
                         [](const char* /*name*/, [[maybe_unused]] const auto& field,
                            [[maybe_unused]] auto& c_field, [[maybe_unused]] auto rule) {
                           using Number = std::remove_reference_t<decltype(c_field)>;
                           if constexpr (std::is_base_of_v<lists::NoneInC, decltype(rule)>) {
                             c_field = field.value_or(rule.value);
                           } else if constexpr (std::is_arithmetic_v<Number>) {
                             c_field = static_cast<Number>(field);
                           }
                         });
  return defaults;
}

}  // namespace linregc::c_api
