# The kernel and its header go into the program as text.
set(texts "")
foreach(name path_tracer.weft layout.h)
    file(READ ${name} bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
    string(MAKE_C_IDENTIFIER ${name} symbol)
    string(APPEND texts "const char ${symbol}[] = {${bytes}0};\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
file(CONFIGURE OUTPUT texts.c CONTENT "@texts@" @ONLY)

add_executable(example_path_tracer main.c lines.c mtl.c obj.c render.c scene.c showcase.c texts.c)
target_link_libraries(example_path_tracer PRIVATE weft PNG::PNG m)
target_compile_definitions(example_path_tracer PRIVATE _GNU_SOURCE)
set_target_properties(example_path_tracer PROPERTIES OUTPUT_NAME path_tracer
                                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
add_dependencies(weft_examples example_path_tracer)
