# Stand-ins for NVIDIA's driver libraries. They share gpuvet's ABI declarations, and none of its code.
file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(sim_common STATIC ${sources})
target_include_directories(sim_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sim_common PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Builds a folder into BUILD/sim/lib<name>.so.<version>.
function(gpuvet_simulated_library folder name version)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(sim_${folder} SHARED ${sources})
  target_link_libraries(sim_${folder} PRIVATE sim_common)
  set_target_properties(sim_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
endfunction()

gpuvet_simulated_library(nvml nvidia-ml 1)

file(GLOB simulators CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(simulator IN LISTS simulators)
  get_filename_component(folder ${simulator} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
