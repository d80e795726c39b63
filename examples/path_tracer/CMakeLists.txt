# The kernel and its header go into the program as text.
weft_embed(texts.c embedded ${CMAKE_CURRENT_SOURCE_DIR} FILES path_tracer.weft layout.h)

add_executable(example_path_tracer main.c lines.c mtl.c obj.c render.c scene.c showcase.c texture.c texts.c)
target_link_libraries(example_path_tracer PRIVATE weft PNG::PNG m)
target_compile_definitions(example_path_tracer PRIVATE _GNU_SOURCE)
find_package(JPEG QUIET)
if(JPEG_FOUND)
    target_compile_definitions(example_path_tracer PRIVATE HAS_JPEG)
    target_link_libraries(example_path_tracer PRIVATE JPEG::JPEG)
endif()
set_target_properties(example_path_tracer PROPERTIES OUTPUT_NAME path_tracer
                                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
add_dependencies(weft_examples example_path_tracer)
