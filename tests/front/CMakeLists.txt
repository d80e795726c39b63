weft_add_test(front_errors weft_internal errors.c HELPERS files.c)
weft_add_test(front_sources weft_internal sources.c HELPERS files.c)

weft_add_test(front_limits weft_internal limits.c HELPERS files.c)
target_link_options(test_front_limits PRIVATE -Wl,--wrap=calloc,--wrap=realloc)

# The C compiler is the oracle for as_c/. Those programs are odd on purpose, so it is not asked for its opinion.
set(oracles "")
foreach(name declarations expressions literals math preprocessor statements unions)
    set(oracle ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    file(CONFIGURE OUTPUT ${oracle}
         CONTENT "#define run run_${name}\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/as_c/${name}.weft\"\n")
    set_source_files_properties(${oracle} PROPERTIES COMPILE_OPTIONS "-w;-std=gnu11;-fsigned-char")
    list(APPEND oracles ${oracle})
endforeach()
weft_add_test(front_programs weft programs.c ${oracles})
weft_add_test(front_resources weft resources.c)
weft_add_test(front_glsl weft glsl.c)
