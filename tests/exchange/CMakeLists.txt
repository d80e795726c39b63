find_package(Threads REQUIRED)

foreach(subject memory overlaps streams dlpack arrow threads)
    weft_add_test(exchange_${subject} weft ${subject}.c HELPERS foreign.c)
    target_link_libraries(test_exchange_${subject} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(test_exchange_${subject} mock_cuda)
endforeach()

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(exchange_out_of_memory weft_internal out_of_memory.c)
weft_fail_allocations(exchange_out_of_memory)

# What test_trace.py runs.
add_executable(traced_program traced_program.c)
target_link_libraries(traced_program PRIVATE weft Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(traced_program PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(traced_program PRIVATE _GNU_SOURCE)
set_target_properties(traced_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(traced_program mock_cuda mock_vulkan)

weft_add_python_test(exchange)
