# Each .c file here is one program.
add_custom_target(weft_examples)
file(GLOB sources CONFIGURE_DEPENDS *.c)

# The window needs GLFW, built for a window system whose headers are here.
find_package(glfw3 3.3 QUIET)
if(glfw3_FOUND)
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_LIBRARIES glfw)
    set(CMAKE_REQUIRED_QUIET ON)
    foreach(system X11 Wayland)
        string(TOUPPER GLFW_EXPOSE_NATIVE_${system} macro)
        set(CMAKE_REQUIRED_DEFINITIONS -D${macro} -DGLFW_INCLUDE_NONE)
        if(NOT HAS_${macro})
            unset(HAS_${macro} CACHE) # its headers may have been installed since
        endif()
        check_c_source_compiles("#include <GLFW/glfw3.h>\n#include <GLFW/glfw3native.h>
                                 int main(void) { return !glfwGet${system}Display(); }" HAS_${macro})
        if(HAS_${macro})
            list(APPEND window_systems ${macro})
        endif()
    endforeach()
endif()
if(NOT window_systems)
    list(FILTER sources EXCLUDE REGEX "/window\\.c$")
endif()

foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE weft)
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    add_dependencies(weft_examples example_${name})
endforeach()

if(TARGET weft_mpi)
    add_executable(example_mpi_heat mpi/heat.c)
    target_link_libraries(example_mpi_heat PRIVATE weft_mpi)
    set_target_properties(example_mpi_heat PROPERTIES OUTPUT_NAME mpi_heat)
    add_dependencies(weft_examples example_mpi_heat)
endif()

target_link_libraries(example_demo PRIVATE PNG::PNG)
target_link_libraries(example_filters PRIVATE PNG::PNG)
target_link_libraries(example_smoke PRIVATE PNG::PNG)
target_link_libraries(example_gpujs_edges PRIVATE PNG::PNG)
target_link_libraries(example_fit PRIVATE m)
if(window_systems)
    target_link_libraries(example_window PRIVATE glfw)
    target_compile_definitions(example_window PRIVATE ${window_systems})
endif()

# Its build folder has another name, which leaves this one to the program.
add_subdirectory(path_tracer path_tracer.dir)
