# Two Debian packages: weft, and weft-mpi, which is apart so that only its users need an MPI.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "portable compute kernels for CPUs and GPUs")
set(CPACK_PACKAGE_VENDOR "The Weft authors")
# Debian demands an address. Whoever publishes the packages gives their own.
if(NOT CPACK_PACKAGE_CONTACT)
    set(CPACK_PACKAGE_CONTACT "The Weft authors <weft@example.org>")
endif()
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_WEFT_PACKAGE_NAME weft)
set(CPACK_DEBIAN_WEFT_DESCRIPTION "Weft compiles a kernel at run time for the CPU's vector units, CUDA, Vulkan,
WebGPU or OpenGL ES. This package has the library, its headers and the command.")
# These are loaded at run time, so no tool can find them. Without LLVM, a CPU has only the interpreter.
set(CPACK_DEBIAN_WEFT_PACKAGE_RECOMMENDS
    "libllvm19 | libllvm20 | libllvm18 | libllvm17t64 | libllvm17 | libllvm16t64 | libllvm16 | libllvm15t64 | libllvm15")
set(CPACK_DEBIAN_WEFT_PACKAGE_SUGGESTS
    "libcuda1, libvulkan1, libegl1, libembree4-4 | libembree3-3, libx11-6, libxcb1, libwayland-client0")

set(CPACK_DEBIAN_WEFT-MPI_PACKAGE_NAME weft-mpi)
set(CPACK_DEBIAN_WEFT-MPI_DESCRIPTION "This package has the library that shards Weft's vectors and grids over MPI ranks,
and its header.")
set(CPACK_DEBIAN_WEFT-MPI_PACKAGE_DEPENDS "weft (= ${PROJECT_VERSION})")
if(MPI_C_LIBRARIES MATCHES "mpich")
    set(CPACK_DEBIAN_WEFT-MPI_PACKAGE_RECOMMENDS "libmpich-dev, mpich")
else()
    set(CPACK_DEBIAN_WEFT-MPI_PACKAGE_RECOMMENDS "libopenmpi-dev, openmpi-bin")
endif()

include(CPack)
