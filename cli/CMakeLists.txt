file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# The library does not export its JSON parser, so the command has a copy of the same source.
add_executable(weft_command ${sources} ${PROJECT_SOURCE_DIR}/src/base/json.c)
# Quoted includes only: memory.h must not hide the system's header of that name.
target_compile_options(weft_command PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(weft_command PRIVATE _GNU_SOURCE WEFT_COMMAND_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_command PRIVATE weft PNG::PNG m)
find_package(JPEG QUIET)
if(JPEG_FOUND)
    set_source_files_properties(formats/jpeg.c PROPERTIES COMPILE_DEFINITIONS WEFT_HAS_JPEG)
    target_link_libraries(weft_command PRIVATE JPEG::JPEG)
else()
    message(NOTICE "libjpeg's headers (libjpeg-dev) are missing, so the command will not read JPEG files")
endif()
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The command writes its own manual page, from the tables that it parses its options with.
if(NOT CMAKE_CROSSCOMPILING AND NOT WEFT_SANITIZE)
    add_custom_command(TARGET weft_command POST_BUILD COMMAND weft_command --man > ${PROJECT_BINARY_DIR}/weft.1
                       BYPRODUCTS ${PROJECT_BINARY_DIR}/weft.1)
endif()
