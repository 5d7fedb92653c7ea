/* Marks the symbols that the shared library exports: LINREGC_C_API for C, LINREGC_API for C++. */
#pragma once

#ifndef _WIN32
#define LINREGC_C_API __attribute__((visibility("default")))
#elif !defined(LINREGC_SHARED)
#define LINREGC_C_API
#elif defined(LINREGC_BUILDING)
#define LINREGC_C_API __declspec(dllexport)
#else
#define LINREGC_C_API __declspec(dllimport)
#endif

/* The C++ structs change between minor versions, so each version's symbols have names of their own.
 * An ELF symbol version would not do: a program that asks for none is given the newest. */
#if defined(__GNUC__) && !defined(_MSC_VER)
#define LINREGC_API LINREGC_C_API __attribute__((abi_tag("v0_3")))
#else
#define LINREGC_API LINREGC_C_API
#endif
