find_package(Threads REQUIRED)
pkg_check_modules(gles REQUIRED IMPORTED_TARGET egl glesv2)

add_library(faulty_egl MODULE faulty_egl.c)
target_include_directories(faulty_egl PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(faulty_egl PRIVATE PkgConfig::gles)
set_target_properties(faulty_egl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

weft_add_test(gles weft kernels.c driver.c declarations.c leaks.c)
target_include_directories(test_gles PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_gles PRIVATE PkgConfig::gles Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_gles faulty_egl)
