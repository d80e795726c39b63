weft_add_test(webgpu weft_internal backend.c leaks.c)
weft_add_test(webgpu_wide weft wide.c leaks.c)

# scripts/setup installs wgpu-native with its headers. scripts/run-tests names the copy in WEFT_WGPU.
set(wgpu_folder ${PROJECT_SOURCE_DIR}/build/wgpu/wgpu/resources)
if(EXISTS ${wgpu_folder})
    configure_file(${wgpu_folder}/libwgpu_native-release.so ${PROJECT_BINARY_DIR}/libwgpu_native.so COPYONLY)
    weft_add_test(webgpu_declarations weft_internal declarations.c)
    target_include_directories(test_webgpu_declarations SYSTEM PRIVATE ${wgpu_folder})
endif()
