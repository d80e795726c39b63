# The math suite, for the library's accuracy with no fused multiply-add.
find_library(MPFR_ARCHIVE libmpfr.a REQUIRED)
find_library(GMP_ARCHIVE libgmp.a REQUIRED)
set(math ../math/accuracy.c ../math/exact.c ../math/formats.c ../math/functions.c ../math/samples.c)

weft_add_test(spirv weft_internal control.c emitter.c floats.c lowered.c main.c memory.c HELPERS ${math})
target_link_libraries(test_spirv PRIVATE ${MPFR_ARCHIVE} ${GMP_ARCHIVE})
