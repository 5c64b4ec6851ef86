# The event stream's parser is all that is needed of the measure layer.
add_executable(fuzzer targets.cpp ${PROJECT_SOURCE_DIR}/src/measure/llm/chat.cpp)
target_link_libraries(fuzzer PRIVATE gpuvet_change)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
