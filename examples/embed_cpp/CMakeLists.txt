cmake_minimum_required(VERSION 3.18...4.0)
project(embed_cpp LANGUAGES CXX)

# Give -DLINREGC_SOURCE=<checkout> to build linregc along with this, in place of an installed one.
if(LINREGC_SOURCE)
  add_subdirectory(${LINREGC_SOURCE} linregc)
else()
  find_package(linregc REQUIRED)
endif()

add_executable(embed_cpp main.cpp)
target_link_libraries(embed_cpp PRIVATE linregc::linregc)
