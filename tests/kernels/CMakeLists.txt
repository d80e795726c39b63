foreach(name accesses aggregates bounds chains control extremes grids hazards operators random_programs workloads)
    weft_add_test(kernels_${name} weft ${name}.c HELPERS suite.c)
    # The .weft files that are also compiled as C reinterpret memory, and let integers wrap.
    target_compile_options(test_kernels_${name} PRIVATE -fno-strict-aliasing -fwrapv)
endforeach()
target_sources(test_kernels_operators PRIVATE numbers.c)
