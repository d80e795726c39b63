# weft_add_test() links this into every test.
add_library(weft_test_support STATIC errors.c objects.c suites.c surroundings.c)
target_include_directories(weft_test_support PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(weft_test_support PRIVATE _GNU_SOURCE)
target_link_libraries(weft_test_support PUBLIC PkgConfig::cmocka)

# A copy beside the test programs lets a build folder run on a GPU machine that has no cmocka.
find_library(CMOCKA_SHARED_LIBRARY libcmocka.so.0 HINTS ${cmocka_LIBRARY_DIRS} ${cmocka_LIBDIR})
if(CMOCKA_SHARED_LIBRARY)
    configure_file(${CMOCKA_SHARED_LIBRARY} ${PROJECT_BINARY_DIR}/tests/bin/libcmocka.so.0 COPYONLY)
endif()
