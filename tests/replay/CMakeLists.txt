find_package(Threads REQUIRED)

foreach(subject captures changes launches native random recordings)
    weft_add_test(replay_${subject} weft ${subject}.c)
    target_link_libraries(test_replay_${subject} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_dependencies(test_replay_native mock_cuda)

# Native graphs differ enough from queues that the simulated GPU runs these too.
foreach(subject captures changes launches random)
    add_test(NAME replay_${subject}_simulated COMMAND test_replay_${subject} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(replay_${subject}_simulated PROPERTIES ENVIRONMENT
                         "WEFT_TEST_DEVICES=cuda;WEFT_CUDA_DRIVER=${PROJECT_BINARY_DIR}/tests/bin/libmock_cuda.so")
endforeach()

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(replay_out_of_memory weft_internal out_of_memory.c)
target_link_options(test_replay_out_of_memory PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
