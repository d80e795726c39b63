find_package(Threads REQUIRED)

foreach(subject recordings)
    weft_add_test(replay_${subject} weft ${subject}.c)
    target_link_libraries(test_replay_${subject} PRIVATE Threads::Threads)
endforeach()
