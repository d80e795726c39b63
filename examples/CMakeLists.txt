# Each .c file here is one program.
add_custom_target(weft_examples)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE weft)
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    add_dependencies(weft_examples example_${name})
endforeach()

target_link_libraries(example_demo PRIVATE PNG::PNG)
target_link_libraries(example_filters PRIVATE PNG::PNG)
target_link_libraries(example_smoke PRIVATE PNG::PNG)
