# How programs see the library target: its usage requirements, exported symbols and installed files.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Hidden visibility still leaves the standard library's templates exported; the linker drops those.
function(linregc_export_only target elf_patterns mach_o_patterns)
  set(list ${PROJECT_BINARY_DIR}/${target}.exports)
  if(APPLE)
    file(CONFIGURE OUTPUT ${list} CONTENT "${mach_o_patterns}\n")
    target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${list}")
  elseif(UNIX)
    file(CONFIGURE OUTPUT ${list} CONTENT "{ global: ${elf_patterns} local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${list}")
  endif()
endfunction()

target_include_directories(linregc INTERFACE $<BUILD_INTERFACE:${src}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A project in C alone cannot be asked for a C++ feature.
target_compile_features(linregc INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)

if(BUILD_SHARED_LIBS)
  target_compile_definitions(linregc INTERFACE LINREGC_SHARED)
  set(pc_cflags "-DLINREGC_SHARED")
  linregc_export_only(linregc "linregc_*; _ZN7linregc*; _ZNK7linregc*; _ZT[ISV]N7linregc*;"
                      "_linregc_*\n__ZN7linregc*\n__ZNK7linregc*\n__ZT[ISV]N7linregc*")
  if(NOT SKBUILD)  # a wheel cannot hold the symbolic links
    # The soname is that of the C ABI, which only grows. export.h versions the C++ symbols.
    set_target_properties(linregc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.1)
  elseif(UNIX)  # nor is it on the loader's path
    set(pc_libs "-Wl,-rpath,\${libdir}")
  endif()
else()
  # A C program that links the static library needs the C++ runtime too.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(REMOVE_DUPLICATES runtime)
  target_link_libraries(linregc INTERFACE ${runtime})
  list(TRANSFORM runtime PREPEND -l)
  string(JOIN " " pc_libs ${runtime} ${CMAKE_THREAD_LIBS_INIT})
endif()

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/linregc)
install(TARGETS linregc EXPORT linregc)
install(EXPORT linregc NAMESPACE linregc:: FILE linregc-config.cmake DESTINATION ${cmake_dir})
install(DIRECTORY ${src}/include/linregc TYPE INCLUDE)
write_basic_package_version_file(linregc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/linregc-config-version.cmake DESTINATION ${cmake_dir})

file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/linregc.pc.in linregc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/linregc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
