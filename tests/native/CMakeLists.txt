enable_language(C)
set(CMAKE_UNITY_BUILD OFF)

add_executable(test_algorithms test_algorithms.cpp)
set(c_tests test_c_api test_c_models test_c_first_release)
foreach(test IN LISTS c_tests)
  add_executable(${test} ${test}.c)
  set_target_properties(${test} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endforeach()
target_include_directories(test_c_first_release BEFORE PRIVATE include_0_1_0)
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

# It tests classes that are not exported, so it takes the core's objects and not the library.
add_executable(test_effects test_effects.cpp ${objects})
target_link_libraries(test_effects PRIVATE linregc_flags Threads::Threads)
add_test(NAME test_effects COMMAND test_effects)

# Built and dispatched as the kernels are, so it takes their flags and not the library.
add_executable(test_contraction test_contraction.cpp ${src}/runtime/isa.cpp)
target_link_libraries(test_contraction PRIVATE linregc_flags)
foreach(isa IN LISTS isas)
  add_library(contraction_${isa} OBJECT contraction.cpp)
  target_link_libraries(contraction_${isa} PRIVATE linregc_flags)
  target_compile_definitions(contraction_${isa} PRIVATE $<TARGET_PROPERTY:linregc_${isa},COMPILE_DEFINITIONS>)
  target_compile_options(contraction_${isa} PRIVATE $<TARGET_PROPERTY:linregc_${isa},COMPILE_OPTIONS>)
  target_link_libraries(test_contraction PRIVATE contraction_${isa})
endforeach()

# On each instruction set; a test skips those that the CPU lacks.
foreach(test test_algorithms test_contraction)
  foreach(isa IN LISTS isas)
    add_test(NAME ${test}_${isa} COMMAND ${test})
    set_tests_properties(${test}_${isa} PROPERTIES ENVIRONMENT LINREGC_ISA=${isa} SKIP_RETURN_CODE 77)
  endforeach()
endforeach()
