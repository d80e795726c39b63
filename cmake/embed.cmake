# weft_embed(OUTPUT PREFIX FOLDER FILES name... [HEADER header]) generates a C file that holds those files of FOLDER as
# text: PREFIX_names and PREFIX_sources, in the order given, and PREFIX_count. It includes HEADER, which declares them.
if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(weft_embed output prefix folder)
        cmake_parse_arguments(PARSE_ARGV 3 embed "" HEADER FILES)
        list(TRANSFORM embed_FILES PREPEND ${folder}/ OUTPUT_VARIABLE paths)
        add_custom_command(
            OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DPREFIX=${prefix} -DFOLDER=${folder} "-DFILES=${embed_FILES}"
                    -DHEADER=${embed_HEADER} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            VERBATIM)
    endfunction()
    return()
endif()

# The build runs the rest as a script.
if(HEADER)
    set(text "#include \"${HEADER}\"\n")
endif()
set(count 0)
foreach(name IN LISTS FILES)
    file(READ ${FOLDER}/${name} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND text "static const unsigned char file${count}[] = {${bytes}0};\n")
    string(APPEND names "\"${name}\", ")
    string(APPEND sources "(const char *)file${count}, ")
    math(EXPR count "${count} + 1")
endforeach()
string(APPEND text "const char *const ${PREFIX}_names[] = {${names}0};\n")
string(APPEND text "const char *const ${PREFIX}_sources[] = {${sources}0};\n")
string(APPEND text "const unsigned ${PREFIX}_count = ${count};\n")
file(WRITE ${OUTPUT} "${text}")
