foreach(name features oracle refusals variants)
    weft_add_test(javascript_${name} weft_internal ${name}.c HELPERS runner.c)
endforeach()
weft_fail_allocations(javascript_refusals)
