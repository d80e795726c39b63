# Linked statically, so that the program runs on a GPU machine that has neither.
find_library(MPFR_ARCHIVE libmpfr.a REQUIRED)
find_library(GMP_ARCHIVE libgmp.a REQUIRED)

weft_add_test(math weft bits.c main.c HELPERS accuracy.c exact.c formats.c functions.c samples.c)
target_link_libraries(test_math PRIVATE ${MPFR_ARCHIVE} ${GMP_ARCHIVE})
