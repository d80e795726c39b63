foreach(name storages sampling slots)
    weft_add_test(images_${name} weft ${name}.c HELPERS model.c suite.c)
endforeach()
weft_add_test(images_refusals weft refusals.c)

# test_blocks.py compares what this prints with other decoders.
add_executable(decode_blocks decode_blocks.c)
target_link_libraries(decode_blocks PRIVATE weft)
set_target_properties(decode_blocks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin
                                               BUILD_RPATH "$ORIGIN")
weft_add_python_test(images_blocks)
