# conda-forge's g++ 12 on a glibc 2.28 sysroot, with Debian 12's headers and archives for the other libraries.
execute_process(COMMAND bash -c "source \"$0\" && have_conda && conda_prefix gxx_impl_linux-64=12 sysroot_linux-64=2.28"
                        ${CMAKE_CURRENT_LIST_DIR}/../scripts/lib/conda.sh
                OUTPUT_VARIABLE toolchain OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "The portable build needs micromamba on PATH, to install its compiler from conda-forge.")
endif()

set(GPUVET_PORTABLE ON)
set(GPUVET_GLIBC 2.28)
set(GPUVET_SYSROOT ${toolchain}/x86_64-conda-linux-gnu/sysroot CACHE INTERNAL "Has the old loader and C library")
set(GPUVET_RUNTIME_LICENCES ${toolchain}/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION
                            /usr/share/common-licenses/GPL-3)

set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
# The host's headers come last, so that the C library's are the sysroot's. Before 2.34, a program must have
# libpthread from its start if a library that it loads is to use threads.
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include -pthread")

# The installed specs add an RPATH into the toolchain's folder, and the built-in ones do not.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpspecs OUTPUT_FILE ${CMAKE_BINARY_DIR}/builtin.specs)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "\"-specs=${CMAKE_BINARY_DIR}/builtin.specs\"")
endforeach()
