# Makes weft::NAME and weft::NAME_static from the object library NAME_objects, so that the sources compile once.
function(weft_add_libraries name headers)
    add_library(${name} SHARED $<TARGET_OBJECTS:${name}_objects>)
    # Every release runs the programs of those before it, so the soname does not follow the version.
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_library(${name}_static STATIC $<TARGET_OBJECTS:${name}_objects>)
    set_target_properties(${name}_static PROPERTIES OUTPUT_NAME ${name} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    if(NOT WEFT_BUILD_STATIC)
        set_target_properties(${name}_static PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    foreach(library ${name} ${name}_static)
        add_library(weft::${library} ALIAS ${library})
        target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${headers}>)
    endforeach()
endfunction()
