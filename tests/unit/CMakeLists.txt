find_package(GTest REQUIRED)
find_library(GPUVET_RAPIDCHECK rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../fuzz/*.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE gpuvet_report GTest::gmock GTest::gtest_main ${GPUVET_RAPIDCHECK})
if(GPUVET_PCH)
  target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <fmt/format.h> <tl/expected.hpp>)
endif()

add_dependencies(unit_tests sim_nvml)
target_compile_definitions(unit_tests PRIVATE GPUVET_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                                              GPUVET_BUILD_FOLDER="${PROJECT_BINARY_DIR}")

include(GoogleTest)
# A fixed seed keeps the property tests repeatable.
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
