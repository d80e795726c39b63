# The cases run under mpiexec, which test_mpi.py starts. They have the library's objects, so that they can stand between
# it and what it calls.
if(TARGET weft_mpi)
    add_executable(mpi_cases main.c devices.c errors.c grids.c vectors.c $<TARGET_OBJECTS:weft_mpi_objects>)
    target_include_directories(mpi_cases PRIVATE ${PROJECT_SOURCE_DIR}/mpi/include)
    target_compile_definitions(mpi_cases PRIVATE _GNU_SOURCE)
    target_link_libraries(mpi_cases PRIVATE weft MPI::MPI_C m)
    foreach(name calloc weft_context_device_count weft_device_create weft_device_query MPI_Get_library_version
                 MPI_Get_processor_name)
        target_link_options(mpi_cases PRIVATE LINKER:--wrap=${name})
    endforeach()
    set_target_properties(mpi_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()
weft_add_python_test(mpi)
