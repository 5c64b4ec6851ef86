find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(GPUVET_FMT_INCLUDE fmt/format-inl.h REQUIRED)
find_path(GPUVET_EXPECTED_INCLUDE tl/expected.hpp REQUIRED)

# NAME=FILE for each library that ends up in the binary. The package that owns the file supplies the licence.
set(GPUVET_LINKED_IN cli11=${CLI11_CONFIG} nlohmann-json=${nlohmann_json_CONFIG}
                     fmt=${GPUVET_FMT_INCLUDE}/fmt/format-inl.h expected=${GPUVET_EXPECTED_INCLUDE}/tl/expected.hpp)

# Static where the distribution has an archive: every shared library adds to start-up time.
function(gpuvet_find_library target name header)
  find_library(GPUVET_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  find_path(GPUVET_${name}_INCLUDE ${header} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${GPUVET_${name}_LIBRARY}
                                             INTERFACE_INCLUDE_DIRECTORIES ${GPUVET_${name}_INCLUDE})
  set(GPUVET_LINKED_IN ${GPUVET_LINKED_IN} lib${name}=${GPUVET_${name}_INCLUDE}/${header} PARENT_SCOPE)
endfunction()

gpuvet_find_library(vendor::zlib z zlib.h)
gpuvet_find_library(vendor::md md sha2.h)
gpuvet_find_library(vendor::xml pugixml pugixml.hpp)
gpuvet_find_library(vendor::yaml yaml-cpp yaml-cpp/yaml.h)
