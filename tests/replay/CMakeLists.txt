find_package(Threads REQUIRED)

foreach(subject arrays captures changes launches native random recordings)
    weft_add_test(replay_${subject} weft ${subject}.c)
    target_link_libraries(test_replay_${subject} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(test_replay_${subject} mock_cuda)
endforeach()

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(replay_out_of_memory weft_internal out_of_memory.c)
weft_fail_allocations(replay_out_of_memory)
