# The simulated kernel is preloaded into shells too, so it has no sanitizers and brings its own C++ library.
add_compile_options(-fno-sanitize=all -U_FORTIFY_SOURCE)
add_link_options(-fno-sanitize=all -static-libstdc++ -static-libgcc -Wl,--gc-sections,--exclude-libs,ALL)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(preload|modprobe)\\.cpp$")
add_library(sim_kernel_model STATIC ${sources})
target_include_directories(sim_kernel_model PUBLIC ${PROJECT_SOURCE_DIR}/sim)
set_target_properties(sim_kernel_model PROPERTIES UNITY_BUILD ON)

add_executable(sim_modprobe modprobe.cpp)
target_link_libraries(sim_modprobe PRIVATE sim_kernel_model)
set_target_properties(sim_modprobe PROPERTIES OUTPUT_NAME modprobe
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)

add_library(sim_kernel MODULE preload.cpp)
target_link_libraries(sim_kernel PRIVATE sim_kernel_model ${CMAKE_DL_LIBS})
# Its std:: templates use its own allocator, so other libraries must not be bound to them.
target_link_options(sim_kernel PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sim_kernel PROPERTIES OUTPUT_NAME gpusim-kernel
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
add_dependencies(sim_kernel sim_modprobe)
if(GPUVET_TESTS)
  add_dependencies(gpuvet sim_kernel) # The tests preload it into every run on a simulated server.
endif()
