#include "linregc/common.hpp"

namespace linregc {

const char* version() { return LINREGC_VERSION; }

}  // namespace linregc
