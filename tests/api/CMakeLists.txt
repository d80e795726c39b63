find_package(Threads REQUIRED)

foreach(subject arguments buffers cache devices grids host_state kernels names references streams validation)
    weft_add_test(api_${subject} weft ${subject}.c HELPERS child.c)
    target_link_libraries(test_api_${subject} PRIVATE Threads::Threads)
endforeach()

# The first example, which test_api_devices runs on a machine that seems to have nothing installed.
add_executable(api_hello ${PROJECT_SOURCE_DIR}/examples/hello.c)
target_link_libraries(api_hello PRIVATE weft)
set_target_properties(api_hello PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_library(api_decoy MODULE decoy.c)
set_target_properties(api_decoy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(test_api_devices api_hello api_decoy)

weft_add_test(cpu_object weft_internal cpu_object.c)
weft_add_test(cpu_host_llvm weft cpu_host_llvm.c)
set_target_properties(test_cpu_host_llvm PROPERTIES ENABLE_EXPORTS ON)
weft_add_test(host_pool weft_internal host_pool.c)

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(api_out_of_memory weft_internal out_of_memory.c)
target_link_options(test_api_out_of_memory PRIVATE -Wl,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
