set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# One file for each layer: most of the time goes to headers and templates, which each further file repeats.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
add_compile_options(-ffunction-sections -fdata-sections -fstack-protector-strong)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Optimising, g++ 12 reports these inside std::string, std::optional and fmt for correct code.
  add_compile_options($<$<CONFIG:Release>:-Wno-restrict> $<$<CONFIG:Release>:-Wno-stringop-overflow>
                      $<$<CONFIG:Release>:-Wno-maybe-uninitialized>)
  # It takes the types of an included .cpp file's unnamed namespace for a header's.
  add_compile_options($<$<BOOL:${CMAKE_UNITY_BUILD}>:-Wno-subobject-linkage>)
endif()
if(GPUVET_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUVET_SANITIZE)
  add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(GPUVET_FUZZ)
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -Wno-deprecated-declarations)
endif()

find_program(GPUVET_MOLD mold)
if(GPUVET_PCH AND GPUVET_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
