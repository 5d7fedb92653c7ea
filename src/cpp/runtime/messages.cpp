#include "runtime/messages.hpp"

#include <cmath>
#include <locale>
#include <sstream>

namespace linregc {

std::string count_of(Index count, const std::string& thing) {
  return std::to_string(count) + ' ' + thing + (count == 1 ? "" : "s");
}

std::string format_number(double value, int digits) {
  if (std::isnan(value)) return "NaN";
  std::ostringstream text;
  text.exceptions(std::ios::badbit);
  text.imbue(std::locale::classic());
  text.precision(digits);
  text << value;
  return text.str();
}

void require_option(bool holds, const char* name, double value, const char* rule) {
  if (holds) return;
  throw InputError(std::string(name) + " must be " + rule + ", not " + format_number(value, 15));
}

void require_non_negative(const char* name, double value) {
  require_option(std::isfinite(value) && value >= 0, name, value, "finite and at least 0");
}

void require_count(const char* name, Index value) {
  require_option(value >= 0, name, static_cast<double>(value), "at least 0");
}

}  // namespace linregc
