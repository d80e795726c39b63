# The tracers against Embree called directly, and what is particular to Embree. These need its headers.
weft_add_test(embree weft main.c agreement.c direct.c extremes.c leaves.c loading.c)
target_link_libraries(test_embree PRIVATE ${CMAKE_DL_LIBS})

add_library(odd_embree MODULE odd_embree.c)
target_compile_definitions(odd_embree PRIVATE _GNU_SOURCE)
find_library(EMBREE_LIBRARY NAMES embree4 embree3 REQUIRED)
target_link_libraries(odd_embree PRIVATE ${EMBREE_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(odd_embree PRIVATE LINKER:--no-as-needed)
set_target_properties(odd_embree PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(test_embree odd_embree)

weft_add_python_test(embree_api)
