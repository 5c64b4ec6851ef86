file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sim_cuda SHARED ${sources})
target_link_libraries(sim_cuda PRIVATE sim_common)
set_target_properties(sim_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
# It does a GPU's work, and switches stacks, which AddressSanitizer cannot follow. The unit tests run the
# kernels under the sanitizers.
target_compile_options(sim_cuda PRIVATE -fno-sanitize=all)
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS -O2)
