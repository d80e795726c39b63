# The targets always compile, so that they keep up with the code. `make fuzz` links them, with clang.
add_library(fuzz_targets OBJECT main.c library.c command.c)
target_link_libraries(fuzz_targets PUBLIC weft_internal)
set_source_files_properties(command.c PROPERTIES COMPILE_OPTIONS "-iquote;${PROJECT_SOURCE_DIR}/cli")

if(WEFT_SANITIZE MATCHES fuzzer)
    file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.c)
    list(FILTER command_sources EXCLUDE REGEX "/cli/(help|main|memory)\\.c$")
    add_executable(weft_fuzz ${command_sources})
    target_compile_options(weft_fuzz PRIVATE -iquote ${PROJECT_SOURCE_DIR}/cli)
    target_link_libraries(weft_fuzz PRIVATE fuzz_targets PNG::PNG)
    target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
endif()
