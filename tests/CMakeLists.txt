# Each folder here has its own CMakeLists.txt.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# The tests' own code takes longer to optimise than to run.
add_compile_options($<$<CONFIG:Release>:-O1>)

# The default linker takes several times as long over so many programs.
include(CheckLinkerFlag)
foreach(linker lld gold)
    check_linker_flag(C -fuse-ld=${linker} WEFT_HAS_${linker})
    if(WEFT_HAS_${linker})
        add_link_options(-fuse-ld=${linker})
        break()
    endif()
endforeach()

# Links files that several programs have, each compiled and linted only once, and so without any program's own flags.
function(weft_link_helpers name)
    foreach(file IN LISTS ARGN)
        get_filename_component(file ${file} ABSOLUTE)
        file(RELATIVE_PATH helper ${PROJECT_SOURCE_DIR} ${file})
        string(MAKE_C_IDENTIFIER ${helper} helper)
        if(NOT TARGET ${helper})
            add_library(${helper} OBJECT ${file})
            target_link_libraries(${helper} PRIVATE PkgConfig::cmocka)
            target_include_directories(${helper} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/include
                                                         ${PROJECT_SOURCE_DIR}/src)
            target_compile_definitions(${helper} PRIVATE _GNU_SOURCE)
        endif()
        target_sources(test_${name} PRIVATE $<TARGET_OBJECTS:${helper}>)
    endforeach()
endfunction()

# A cmocka program: weft_add_test(name library source... [HELPERS source...]). `library` is weft, or weft_internal for
# one that reaches past the public API.
function(weft_add_test name library)
    cmake_parse_arguments(PARSE_ARGV 2 test "" "" HELPERS)
    add_executable(test_${name} ${test_UNPARSED_ARGUMENTS})
    weft_link_helpers(${name} ${test_HELPERS})
    target_link_libraries(test_${name} PRIVATE weft_test_support ${library} m)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test_${name} PRIVATE _GNU_SOURCE)
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin
                                                  BUILD_RPATH "$ORIGIN")
    add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# Gives such a program, which links weft_internal, support/allocations.h.
function(weft_fail_allocations name)
    weft_link_helpers(${name} ${PROJECT_SOURCE_DIR}/tests/support/allocations.c)
    target_link_options(test_${name} PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
endfunction()

# Likewise for support/own_heap.h.
function(weft_count_own_heap name)
    weft_link_helpers(${name} ${PROJECT_SOURCE_DIR}/tests/support/own_heap.c)
    target_link_options(test_${name} PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)
endfunction()

# The pytest files in the calling folder. They run the command and the examples.
function(weft_add_python_test name)
    if(WEFT_BUILD_PROGRAMS)
        add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                 COMMAND ${CMAKE_COMMAND} -E env WEFT_TEST_BUILD=${PROJECT_BINARY_DIR}
                         python3 -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
    endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
    get_filename_component(folder ${folder} DIRECTORY)
    add_subdirectory(${folder})
endforeach()

# What `make test-threads` builds and runs. Those that measure the heap cannot run under ThreadSanitizer.
add_custom_target(thread_tests)
foreach(name streams_callbacks streams_events streams_indirect streams_printing streams_threads streams_timelines
             api_streams array_streams resources_arguments resources_bindless host_utilities replay_launches replay_recordings
             tuning_threads exchange_dlpack exchange_threads rays_rules)
    add_dependencies(thread_tests test_${name})
endforeach()
