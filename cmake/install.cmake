# What is installed. Each file finds the others by a relative path, so the prefix can be chosen late, and moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(templates ${CMAKE_CURRENT_LIST_DIR})
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Builds all that is installed, and nothing else.
add_custom_target(weft_installed)

# `package` is the component, the Debian package and the name for pkg-config.
function(weft_install_library name package headers)
    set(libraries ${name})
    if(WEFT_BUILD_STATIC)
        list(APPEND libraries ${name}_static)
    endif()
    add_dependencies(weft_installed ${libraries})
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${package})
    install(TARGETS ${libraries} EXPORT ${package} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${package} NAMESPACE weft:: FILE ${package}-targets.cmake DESTINATION ${package_folder})
    install(DIRECTORY ${headers}/weft TYPE INCLUDE FILES_MATCHING PATTERN *.h)
    configure_file(${templates}/${package}.pc.in package/${package}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/package/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${package} RENAME copyright)
endfunction()

weft_install_library(weft weft include)

if(TARGET weft_mpi)
    # MPI's own flags stand in the file, since no one name for pkg-config means the MPI that this was built with.
    list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
    list(JOIN mpi_cflags " " mpi_cflags)
    list(JOIN MPI_C_LIBRARIES " " mpi_libs)
    set_property(TARGET weft_mpi APPEND PROPERTY INSTALL_RPATH $ORIGIN)
    weft_install_library(weft_mpi weft-mpi mpi/include)
endif()

configure_file(${templates}/weft-config.cmake.in package/weft-config.cmake @ONLY)
# A program keeps working with every later release.
write_basic_package_version_file(package/weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/weft-config.cmake ${PROJECT_BINARY_DIR}/package/weft-config-version.cmake
        DESTINATION ${package_folder} COMPONENT weft)

if(TARGET weft_command)
    add_dependencies(weft_installed weft_command)
    set_property(TARGET weft_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
    install(TARGETS weft_command COMPONENT weft)
    # The command writes it, so a cross build has none.
    install(FILES ${PROJECT_BINARY_DIR}/weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT weft OPTIONAL)
endif()
