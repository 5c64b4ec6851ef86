add_library(sim_nccl SHARED nccl.cpp meeting.cpp)
target_link_libraries(sim_nccl PRIVATE sim_common sim_cuda)
set_target_properties(sim_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
target_compile_options(sim_nccl PRIVATE -fno-sanitize=all)
set_source_files_properties(meeting.cpp PROPERTIES COMPILE_OPTIONS -O2)
