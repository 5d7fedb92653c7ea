#include "linregc/warnings.hpp"

#include <utility>

namespace linregc {

void Warnings::warn(WarningKind kind, std::string message) {
  auto place = std::find_if(warnings.begin(), warnings.end(),
                            [kind](const Warning& each) { return each.kind >= kind; });
  if (!has_warning(kind)) place = warnings.insert(place, Warning{kind, {}});
  place->message = std::move(message);

  warning.clear();
  for (const Warning& each : warnings) {
    if (!warning.empty()) warning += ". ";
    warning += each.message;
  }
}

}  // namespace linregc
