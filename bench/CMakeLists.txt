# One program with every peer that can be built here, each for several processors, so that it also runs fairly on
# another machine. It needs only libweft and the OpenMP runtime there.
set(WEFT_ISPC "" CACHE STRING "The ISPC compiler, or none. Empty: the one on the PATH")

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
file(GLOB sections CONFIGURE_DEPENDS *.c)
add_executable(weft_bench ${sections} peers/embree.c peers/host.c)
set_target_properties(weft_bench PROPERTIES OUTPUT_NAME weft-bench)
target_include_directories(weft_bench PRIVATE .)
target_compile_definitions(weft_bench PRIVATE _GNU_SOURCE)
target_link_libraries(weft_bench PRIVATE weft OpenMP::OpenMP_C Threads::Threads m ${CMAKE_DL_LIBS})

# ---- The C compiler ----

set(cpu_flags "")
if(EXISTS /proc/cpuinfo)
    file(STRINGS /proc/cpuinfo cpu_flags REGEX "^(flags|Features)" LIMIT_COUNT 1)
endif()
string(REGEX REPLACE "^[^:]*:" "" cpu_flags "${cpu_flags}")
set_source_files_properties(peers/host.c PROPERTIES COMPILE_DEFINITIONS "NATIVE_CPU_FLAGS=\"${cpu_flags}\"")

set(architectures native)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(APPEND architectures x86-64-v3 x86-64-v4)
endif()
foreach(architecture IN LISTS architectures)
    string(MAKE_C_IDENTIFIER "loops_${architecture}" name)
    add_library(${name} OBJECT peers/loops.c)
    target_include_directories(${name} PRIVATE .)
    target_compile_definitions(${name} PRIVATE KERNELS=${name})
    target_compile_options(${name} PRIVATE -O3 -march=${architecture} -ffast-math -ffp-contract=fast)
    target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C)
    target_link_libraries(weft_bench PRIVATE ${name})
endforeach()

# ---- ISPC, which picks the better of its targets at run time ----

set(ispc ${WEFT_ISPC})
if(NOT ispc)
    find_program(ISPC_ON_PATH ispc)
    set(ispc ${ISPC_ON_PATH})
endif()
if(ispc AND NOT ispc STREQUAL "none" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    foreach(set six more)
        set(objects ${set}.o ${set}_avx2.o ${set}_avx512skx.o)
        add_custom_command(
            OUTPUT ${objects}
            COMMAND ${ispc} -O3 --pic --woff --target=avx2-i32x16,avx512skx-i32x16 -o ${set}.o
                    ${CMAKE_CURRENT_SOURCE_DIR}/peers/${set}.ispc
            DEPENDS peers/${set}.ispc
            VERBATIM)
        target_sources(weft_bench PRIVATE ${objects})
    endforeach()
    target_sources(weft_bench PRIVATE peers/ispc.c)
    target_compile_definitions(weft_bench PRIVATE HAS_ISPC)
endif()

if(TARGET weft_python)
    add_dependencies(weft_bench weft_python)
endif()

# ---- CUDA ----

find_package(CUDAToolkit 11.5 QUIET)
if(CUDAToolkit_FOUND AND TARGET CUDA::cudart_static)
    add_custom_command(
        OUTPUT kernels.o
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O3 -arch=all-major -Wno-deprecated-gpu-targets -Xcompiler
                -fPIE,-fno-exceptions,-fno-threadsafe-statics -I${CMAKE_CURRENT_SOURCE_DIR} -c -o kernels.o
                ${CMAKE_CURRENT_SOURCE_DIR}/peers/kernels.cu
        DEPENDS peers/kernels.cu peers/graph.cuh peers/more.cuh peers/peer.h
        VERBATIM)
    target_sources(weft_bench PRIVATE kernels.o)
    target_link_libraries(weft_bench PRIVATE CUDA::cudart_static stdc++)
    target_compile_definitions(weft_bench PRIVATE HAS_CUDA)
endif()
target_sources(weft_bench PRIVATE peers/nvrtc.c)
