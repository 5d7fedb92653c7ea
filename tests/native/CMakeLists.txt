enable_language(C)

add_executable(test_algorithms test_algorithms.cpp)
set(c_tests test_c_api test_c_models)
foreach(test IN LISTS c_tests)
  add_executable(${test} ${test}.c)
  set_target_properties(${test} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endforeach()
add_executable(test_tables test_tables.cpp)
set(tests test_algorithms ${c_tests} test_tables)
# It replaces operator new and limits the address space, which sanitizers and emulators do not allow.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CXX_FLAGS MATCHES sanitize AND NOT CMAKE_CROSSCOMPILING)
  add_executable(test_out_of_memory test_out_of_memory.cpp)
  list(APPEND tests test_out_of_memory)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(test_cgroup test_cgroup.cpp ${src}/runtime/cgroup.cpp)  # which is not exported
  target_include_directories(test_cgroup PRIVATE ${src})
  list(APPEND tests test_cgroup)
endif()

foreach(test IN LISTS tests)
  target_link_libraries(${test} PRIVATE linregc::linregc Threads::Threads)
  target_compile_options(${test} PRIVATE $<TARGET_PROPERTY:linregc_flags,INTERFACE_COMPILE_OPTIONS>)
  if(NOT test STREQUAL test_algorithms)
    add_test(NAME ${test} COMMAND ${test})
  endif()
endforeach()

# On each instruction set; the test skips those that the CPU lacks.
foreach(isa baseline avx2 avx512)
  add_test(NAME test_algorithms_${isa} COMMAND test_algorithms)
  set_tests_properties(test_algorithms_${isa} PROPERTIES ENVIRONMENT LINREGC_ISA=${isa} SKIP_RETURN_CODE 77)
endforeach()
