find_package(Threads REQUIRED)

add_library(mock_vulkan MODULE mock.c)
target_include_directories(mock_vulkan PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(mock_vulkan PRIVATE _GNU_SOURCE)
target_link_libraries(mock_vulkan PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(mock_vulkan PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

weft_add_test(vulkan weft vulkan.c)
target_link_libraries(test_vulkan PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_vulkan mock_vulkan)

weft_add_python_test(vulkan_api)
