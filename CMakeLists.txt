cmake_minimum_required(VERSION 3.18...4.0)
project(linregc VERSION 0.3.0 LANGUAGES CXX)

option(LINREGC_TESTS "Build the native tests" OFF)
option(LINREGC_WERROR "Treat compiler warnings as errors" OFF)
option(LINREGC_PLAIN_VECTORS "Build the kernels on plain arrays, not vector extensions" OFF)
set(LINREGC_VECTOR_BYTES "" CACHE STRING "For testing: one vector width for every instruction set")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Link-time optimisation could move AVX code into functions that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
if(SKBUILD)
  set(BUILD_SHARED_LIBS ON)
endif()
set(src ${PROJECT_SOURCE_DIR}/src/cpp)

# What every translation unit is built with. Double-double arithmetic, and the classifiers' promise
# of equal decisions on every CPU, need each operation rounded exactly as it is written.
add_library(linregc_flags INTERFACE)
target_compile_features(linregc_flags INTERFACE cxx_std_17)
target_include_directories(linregc_flags INTERFACE ${src} ${src}/include)
if(MSVC)
  target_compile_options(linregc_flags INTERFACE /W3 /wd4251 /wd4275 /utf-8 /bigobj
                         $<$<BOOL:${LINREGC_WERROR}>:/WX>)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")  # clang-cl, whose /fp:precise fuses a * b + c
    target_compile_options(linregc_flags INTERFACE /clang:-fno-fast-math /clang:-ffp-contract=off)
  elseif(MSVC_VERSION GREATER_EQUAL 1930)
    target_compile_options(linregc_flags INTERFACE /fp:precise)
  else()
    message(FATAL_ERROR "This MSVC fuses multiplications with additions; use Visual Studio 2022 or later")
  endif()
  # From 17.10, std::mutex otherwise crashes if another package has loaded an older msvcp140.dll.
  target_compile_definitions(linregc_flags INTERFACE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
  target_compile_options(linregc_flags INTERFACE
    -fno-fast-math -ffp-contract=off -fno-math-errno
    $<$<NOT:$<CONFIG:Debug>>:-O3>  # register tiles need their loops unrolled
    -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Wno-psabi
    $<$<BOOL:${LINREGC_WERROR}>:-Werror>)
endif()
if(BUILD_SHARED_LIBS)
  target_compile_definitions(linregc_flags INTERFACE LINREGC_SHARED LINREGC_BUILDING)
endif()
if(LINREGC_PLAIN_VECTORS)
  target_compile_definitions(linregc_flags INTERFACE LINREGC_PLAIN_VECTORS)
endif()

# Parsing these would otherwise take a third of the build.
set(standard_headers <algorithm> <array> <atomic> <chrono> <cmath> <functional> <memory> <numeric>
                     <optional> <stdexcept> <string> <thread> <variant> <vector>)

add_subdirectory(src/cpp)

file(GLOB c_api_sources CONFIGURE_DEPENDS ${src}/c_api/*.cpp)
add_library(linregc ${c_api_sources} ${objects})
add_library(linregc::linregc ALIAS linregc)
target_link_libraries(linregc PRIVATE $<BUILD_INTERFACE:linregc_flags> ${CMAKE_THREAD_LIBS_INIT})
include(cmake/library.cmake)

if(LINREGC_TESTS)
  enable_testing()
  add_subdirectory(tests/native)
endif()

# The extension holds its own copy of the core, so that importing it needs no library search.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS ${src}/bindings/*.cpp)
  pybind11_add_module(_linregc NO_EXTRAS ${binding_sources} ${objects})
  target_link_libraries(_linregc PRIVATE linregc_flags Threads::Threads)
  target_precompile_headers(_linregc PRIVATE <pybind11/numpy.h> <pybind11/stl.h> ${standard_headers})
  linregc_export_only(_linregc "PyInit_*;" "_PyInit_*")
  install(TARGETS _linregc LIBRARY DESTINATION .)
endif()
