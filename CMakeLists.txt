cmake_minimum_required(VERSION 3.22)
project(gpuvet VERSION 0.1.0 LANGUAGES CXX)

option(GPUVET_TESTS "Build the tests" OFF)
option(GPUVET_WERROR "Treat compiler warnings as errors" OFF)
option(GPUVET_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(GPUVET_PCH "Precompile the common headers" OFF)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(sim)
if(GPUVET_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
