/* Marks the symbols that the shared library exports. */
#pragma once

#if defined(_WIN32)
#define LINREGC_API
#else
#define LINREGC_API __attribute__((visibility("default")))
#endif
