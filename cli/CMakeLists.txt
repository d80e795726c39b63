file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# The library does not export its JSON parser, so the command has a copy of the same source.
add_executable(weft_command ${sources} ${PROJECT_SOURCE_DIR}/src/base/json.c)
# Quoted includes only: memory.h must not hide the system's header of that name.
target_compile_options(weft_command PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(weft_command PRIVATE _GNU_SOURCE WEFT_COMMAND_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_command PRIVATE weft PNG::PNG m)
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
