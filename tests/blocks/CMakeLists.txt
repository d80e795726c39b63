foreach(name shared atomics warps buffers calls)
    weft_add_test(blocks_${name} weft ${name}.c ways.c ../builder/shorthand.c)
endforeach()
