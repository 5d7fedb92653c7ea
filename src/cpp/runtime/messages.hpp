// Numbers in messages, and the checks of options.
#pragma once

#include <string>

#include "linregc/common.hpp"

namespace linregc {

// "1 row", "2 rows".
std::string count_of(Index count, const std::string& thing);

// A number in at most `digits` significant digits.
std::string format_number(double value, int digits = 6);

// Unless `holds`, throws "<name> must be <rule>, not <value>".
void require_option(bool holds, const char* name, double value, const char* rule);
void require_non_negative(const char* name, double value);  // and finite
void require_count(const char* name, Index value);          // at least 0

}  // namespace linregc
