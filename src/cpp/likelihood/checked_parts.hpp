// Checks rows on several threads, and still names the first that is bad.
#pragma once

#include <exception>

#include "linalg/panel.hpp"

namespace linregc {

// Calls check(part) for each part. Throws the InputError of the first one that has any.
template <class Check>
void check_parts(const RowParts& parts, double cycles, Job& job, const Check& check) {
  std::vector<std::exception_ptr> errors(parts.count());
  job.parallel_for(parts.count(), cycles, [&](Index part) {
    try {
      check(part);
    } catch (const InputError&) {
      errors[part] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace linregc
