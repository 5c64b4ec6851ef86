# One library for each folder, linked to the layers that it may use.
function(gpuvet_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(gpuvet_${name} STATIC ${sources})
  target_include_directories(gpuvet_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gpuvet_${name} PUBLIC ${ARGN})
  if(GPUVET_PCH AND name STREQUAL base)
    target_precompile_headers(gpuvet_base PRIVATE <algorithm> <chrono> <functional> <map> <optional> <set>
                              <span> <string> <vector> <fmt/format.h> <tl/expected.hpp>)
  elseif(GPUVET_PCH)
    target_precompile_headers(gpuvet_${name} REUSE_FROM gpuvet_base)
  endif()
endfunction()

gpuvet_layer(base vendor::zlib vendor::md vendor::yaml nlohmann_json::nlohmann_json)
target_include_directories(gpuvet_base SYSTEM PUBLIC ${GPUVET_FMT_INCLUDE} ${GPUVET_EXPECTED_INCLUDE})
set_source_files_properties(base/fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                            SKIP_PRECOMPILE_HEADERS ON)
set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(gpuvet_version BYPRODUCTS ${version_source} COMMENT "Reading the commit"
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
                          -DOUTPUT=${version_source} -P ${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake)
target_sources(gpuvet_base PRIVATE ${version_source})
set_source_files_properties(${version_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(GPUVET_COVERAGE)
  target_compile_options(gpuvet_base PUBLIC --coverage -fprofile-update=prefer-atomic)
  target_link_options(gpuvet_base INTERFACE --coverage -Wl,--wrap=_exit,--undefined=__wrap__exit)
  target_sources(gpuvet_base PRIVATE ${PROJECT_SOURCE_DIR}/cmake/coverage_at_exit.cpp)
endif()

gpuvet_layer(pci gpuvet_base)
gpuvet_layer(nvidia gpuvet_base ${CMAKE_DL_LIBS})
gpuvet_layer(mig gpuvet_base)
gpuvet_layer(evidence gpuvet_pci gpuvet_nvidia)
gpuvet_layer(model gpuvet_pci gpuvet_mig)
gpuvet_layer(input gpuvet_model gpuvet_evidence vendor::xml)
gpuvet_layer(compare gpuvet_model)
gpuvet_layer(measure gpuvet_input)
gpuvet_layer(gates gpuvet_compare gpuvet_nvidia)
gpuvet_layer(change gpuvet_gates gpuvet_input)
gpuvet_layer(handout gpuvet_input)
gpuvet_layer(fleet gpuvet_gates gpuvet_input pthread)
gpuvet_layer(report gpuvet_change gpuvet_measure gpuvet_handout gpuvet_fleet)
gpuvet_layer(cli gpuvet_report)

add_executable(gpuvet cli/main.cpp)
target_link_libraries(gpuvet PRIVATE gpuvet_cli CLI11::CLI11)
if(GPUVET_SANITIZE)
  target_link_options(gpuvet PRIVATE -no-pie) # Relocating the sanitizers' tables would slow every start.
endif()
if(CMAKE_BUILD_TYPE STREQUAL Release)
  target_link_options(gpuvet PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--exclude-libs,ALL
                                     -Wl,-z,relro,-z,now)
endif()
if(GPUVET_PORTABLE)
  target_sources(gpuvet PRIVATE ${PROJECT_SOURCE_DIR}/cmake/single_threaded.cpp)
endif()

# As one large file, this layer reaches g++'s limit on inlining, and its many tests of a line's start become calls.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT GPUVET_SANITIZE)
  target_compile_options(gpuvet_input PRIVATE $<$<CONFIG:Release>:--param=inline-unit-growth=200>)
endif()
