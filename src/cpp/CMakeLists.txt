# The core and the kernels, as `objects` for the library and the Python extension.
#
# They have a build folder of their own. pip empties the top one at each install, and so a second
# install compiles only what has changed here.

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

set(objects ${objects} PARENT_SCOPE)
set(isas ${isas} PARENT_SCOPE)
