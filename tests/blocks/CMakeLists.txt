foreach(name algorithms shared atomics warps buffers calls indirect reports)
    weft_add_test(blocks_${name} weft ${name}.c HELPERS ways.c ../builder/shorthand.c)
endforeach()
