find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*.weft)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h *.def ${PROJECT_SOURCE_DIR}/include/*.h)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
function(weft_embed_folder output prefix folder pattern)
    set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE files RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/${pattern})
    weft_embed(${output} ${prefix} ${folder} FILES ${files} HEADER base/generated.h)
endfunction()
weft_embed_folder(embedded.c weft__embedded kernels *.weft)
weft_embed_folder(embedded_web.c weft__web emit/web/runtime *.js)
add_custom_command(
    OUTPUT build_id.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=build_id.c
            -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
    DEPENDS ${sources} ${kernels} ${headers} ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
    VERBATIM)

add_library(weft_objects OBJECT ${sources} embedded.c embedded_web.c build_id.c)
set_target_properties(weft_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(weft_objects PUBLIC _GNU_SOURCE)
target_link_libraries(weft_objects PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
if(WEFT_BUILD_TESTS AND WEFT_SANITIZE)
    target_compile_definitions(weft_objects PRIVATE WEFT_VALIDATE_PASSES)
endif()

weft_add_libraries(weft ${PROJECT_SOURCE_DIR}/include)
foreach(library weft weft_static)
    target_link_libraries(${library} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# For the tests that reach past the public API.
add_library(weft_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(weft_internal PUBLIC weft_objects)
