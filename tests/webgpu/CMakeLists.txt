weft_add_test(webgpu weft_internal backend.c HELPERS leaks.c)
weft_add_test(webgpu_wide weft wide.c HELPERS leaks.c)

add_library(mock_loader MODULE mock.c)
target_include_directories(mock_loader PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mock_loader PRIVATE ${CMAKE_DL_LIBS})
target_link_options(mock_loader PRIVATE -Wl,-soname,libvulkan.so.1)
set_target_properties(mock_loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
weft_add_test(webgpu_driver weft driver.c HELPERS leaks.c)
target_link_libraries(test_webgpu_driver PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_webgpu_driver mock_loader)

# scripts/setup installs wgpu-native with its headers. scripts/run-tests names the copy in WEFT_WGPU.
set(wgpu_folder ${PROJECT_SOURCE_DIR}/build/wgpu/wgpu/resources)
if(EXISTS ${wgpu_folder})
    configure_file(${wgpu_folder}/libwgpu_native-release.so ${PROJECT_BINARY_DIR}/libwgpu_native.so COPYONLY)
    weft_add_test(webgpu_declarations weft_internal declarations.c)
    target_include_directories(test_webgpu_declarations SYSTEM PRIVATE ${wgpu_folder})
endif()
