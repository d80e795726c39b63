foreach(name features oracle refusals variants)
    weft_add_test(javascript_${name} weft_internal ${name}.c runner.c)
endforeach()
target_link_options(test_javascript_refusals PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
