foreach(name types values builtins refusals numbers flow pointers random_calls)
    weft_add_test(builder_${name} weft ${name}.c HELPERS shorthand.c)
endforeach()

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(builder_out_of_memory weft_internal out_of_memory.c HELPERS shorthand.c)
weft_fail_allocations(builder_out_of_memory)
