file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The event stream's parser is all that is needed of the measure layer.
add_executable(fuzzer ${sources} ${PROJECT_SOURCE_DIR}/src/measure/llm/chat.cpp)
target_compile_definitions(fuzzer PRIVATE GPUVET_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzzer PRIVATE gpuvet_change gpuvet_fleet)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
