// Whether a call is refused, and why.
#pragma once

#include <linregc/linregc.hpp>
#include <string>

template <class Call>
bool is_refused(const std::string& cause, const Call& call) {
  try {
    call();
  } catch (const linregc::InputError& error) {
    return std::string(error.what()).find(cause) != std::string::npos;
  }
  return false;
}
