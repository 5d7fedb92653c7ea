cmake_minimum_required(VERSION 3.18...4.0)
project(predict_c LANGUAGES C)

find_package(linregc REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

add_executable(predict_c main.c)
target_link_libraries(predict_c PRIVATE linregc::linregc PkgConfig::jansson)
