# The mock driver, and one that lacks a function, as drivers before CUDA 11 do.
set(base ${PROJECT_SOURCE_DIR}/src/base)
add_library(mock_simulator OBJECT mock/compute.c mock/parse.c mock/run.c mock/sample.c ${base}/clock.c ${base}/hash.c
                                  ${base}/map.c ${base}/memory.c ${base}/number.c ${base}/text.c)
target_include_directories(mock_simulator PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(mock_simulator PUBLIC _GNU_SOURCE)
find_package(Threads REQUIRED)
foreach(driver mock_cuda mock_cuda_10)
    add_library(${driver} MODULE mock/context.c mock/driver.c mock/graph.c)
    target_link_libraries(${driver} PRIVATE mock_simulator m Threads::Threads)
endforeach()
target_compile_definitions(mock_cuda_10 PRIVATE MOCK_CUDA_10)
set_target_properties(mock_simulator mock_cuda mock_cuda_10 PROPERTIES C_VISIBILITY_PRESET hidden
                      POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

weft_add_test(ptx weft_internal ptx.c cases.c ops.c queues.c HELPERS tools.c)
weft_add_test(cuda_backend weft_internal backend.c declarations.c HELPERS tools.c)
find_path(CUDA_HEADER_FOLDER cuda.h PATHS /usr/local/cuda/include /opt/cuda/include NO_DEFAULT_PATH)
if(CUDA_HEADER_FOLDER)
    target_include_directories(test_cuda_backend SYSTEM PRIVATE ${CUDA_HEADER_FOLDER})
endif()
add_dependencies(test_ptx mock_cuda)
add_dependencies(test_cuda_backend mock_cuda mock_cuda_10)
