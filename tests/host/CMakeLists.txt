find_package(Threads REQUIRED)

# The headers' math must hold under the optimiser that users have.
add_compile_options($<$<CONFIG:Release>:-O2>)

foreach(subject layout math agreement utilities)
    weft_add_test(host_${subject} weft ${subject}.c)
endforeach()
target_link_libraries(test_host_utilities PRIVATE Threads::Threads)

# Unfused, and with a compiler that fuses whatever it can.
weft_add_test(host_precise weft agreement.c)
target_compile_definitions(test_host_precise PRIVATE WEFT_HOST_PRECISE)
target_compile_options(test_host_precise PRIVATE -ffp-contract=fast)
if(EXISTS /proc/cpuinfo)
    file(STRINGS /proc/cpuinfo has_fma REGEX "^flags.* fma " LIMIT_COUNT 1)
    if(has_fma)
        target_compile_options(test_host_precise PRIVATE -mfma)
    endif()
endif()

# For test_host_utilities to load. The second calls a function that nothing defines.
foreach(name plugin broken_plugin)
    add_library(${name} MODULE plugin.c)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_dependencies(test_host_utilities ${name})
endforeach()
target_compile_definitions(broken_plugin PRIVATE BROKEN)

weft_add_python_test(host_headers)
