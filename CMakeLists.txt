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

file(GLOB kernel_sources CONFIGURE_DEPENDS ${src}/kernels/*.cpp)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${src}/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/(bindings|c_api|kernels)/[^/]*$")
add_library(linregc_core OBJECT ${core_sources})
target_link_libraries(linregc_core PRIVATE linregc_flags)
set_source_files_properties(${src}/runtime/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS LINREGC_VERSION="${PROJECT_VERSION}")
target_precompile_headers(linregc_core PRIVATE ${standard_headers})
set(objects $<TARGET_OBJECTS:linregc_core>)

# With -DCMAKE_UNITY_BUILD=ON, each folder of the core is compiled as one file.
set_target_properties(linregc_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS core_sources)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(folder ${folder} NAME)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# Compiles every kernel source once more, for one instruction set.
function(linregc_add_kernels isa bytes)
  if(LINREGC_VECTOR_BYTES)
    set(bytes ${LINREGC_VECTOR_BYTES})
  endif()
  add_library(linregc_${isa} OBJECT ${kernel_sources})
  target_link_libraries(linregc_${isa} PRIVATE linregc_flags)
  target_compile_definitions(linregc_${isa} PRIVATE LINREGC_ISA=${isa} LINREGC_VECTOR_BYTES=${bytes})
  target_compile_options(linregc_${isa} PRIVATE ${ARGN})
  set_target_properties(linregc_${isa} PROPERTIES UNITY_BUILD OFF)  # they reuse each other's names
  set(objects ${objects} $<TARGET_OBJECTS:linregc_${isa}> PARENT_SCOPE)
  set(isas ${isas} ${isa} PARENT_SCOPE)
endfunction()

set(isas "")
linregc_add_kernels(baseline 16)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" LINREGC_X86_64)
if(LINREGC_X86_64 AND MSVC)
  linregc_add_kernels(avx2 32 /arch:AVX2)
  linregc_add_kernels(avx512 64 /arch:AVX512)
elseif(LINREGC_X86_64 OR (APPLE AND "x86_64" IN_LIST CMAKE_OSX_ARCHITECTURES))
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  if(NOT LINREGC_X86_64)  # a universal binary, of which only one half takes them
    list(TRANSFORM avx2_flags PREPEND "SHELL:-Xarch_x86_64 ")
    list(TRANSFORM avx512_flags PREPEND "SHELL:-Xarch_x86_64 ")
  elseif(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC spills vectors with aligned moves to a stack that it does not align (its bug 54412).
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
    list(APPEND avx512_flags -Wa,-muse-unaligned-vector-move)
  endif()
  linregc_add_kernels(avx2 32 ${avx2_flags})
  linregc_add_kernels(avx512 64 ${avx512_flags})
endif()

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
