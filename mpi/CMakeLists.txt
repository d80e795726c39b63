# libweft_mpi, which uses only the public API.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(weft_mpi_objects OBJECT ${sources})
set_target_properties(weft_mpi_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft_mpi_objects PRIVATE include ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(weft_mpi_objects PRIVATE _GNU_SOURCE)
target_link_libraries(weft_mpi_objects PRIVATE MPI::MPI_C)

weft_add_libraries(weft_mpi ${CMAKE_CURRENT_SOURCE_DIR}/include)
foreach(kind "" _static)
    target_link_libraries(weft_mpi${kind} PUBLIC weft${kind} $<BUILD_INTERFACE:MPI::MPI_C> PRIVATE m)
    # Or mpi.h would bring in the C++ bindings, which MPI 3 removed and which need another library.
    target_compile_definitions(weft_mpi${kind} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endforeach()
