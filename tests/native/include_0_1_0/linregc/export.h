/* Marks the symbols that the shared library exports. */
#pragma once

#ifndef _WIN32
#define LINREGC_API __attribute__((visibility("default")))
#elif !defined(LINREGC_SHARED)
#define LINREGC_API
#elif defined(LINREGC_BUILDING)
#define LINREGC_API __declspec(dllexport)
#else
#define LINREGC_API __declspec(dllimport)
#endif
