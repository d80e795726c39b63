foreach(subject expressions reusable recipes scopes inspection)
    weft_add_test(simple_${subject} weft ${subject}.c HELPERS fixture.c)
endforeach()

# Links the library's objects, to make allocations fail and to step into a run.
weft_add_test(simple_failures weft_internal failures.c HELPERS fixture.c)
weft_fail_allocations(simple_failures)
