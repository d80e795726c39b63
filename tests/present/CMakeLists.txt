find_package(Threads REQUIRED)
pkg_check_modules(windows REQUIRED IMPORTED_TARGET xcb wayland-client wayland-server)

weft_add_test(present weft present.c compositor.c HELPERS x_server.c)
target_include_directories(test_present PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_present PRIVATE PkgConfig::windows Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_present mock_cuda mock_vulkan)

if(NOT WEFT_SANITIZE)
    weft_add_python_test(present_example)
endif()
